import { Agent } from 'node:http';
import { createInterface } from 'node:readline';
import { type Duplex, PassThrough, type Readable, Writable } from 'node:stream';
import modemHttp from 'docker-modem/lib/http.js';
import Docker from 'dockerode';
import { abortable, ignore, within } from '../base/async.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { duration } from '../base/figures.ts';
import { findEngine } from './find-engine.ts';
import { type Host, joined } from './host.ts';
import type { Access } from './request.ts';

const CALL_MS = 60_000;
const PING_MS = 15_000;

// It would follow a redirect from this machine, outside the connection to the host.
modemHttp.maxRedirects = 0;

/** A client whose every request gets a connection from `open`. No socket is left on disk for others to use. */
function clientOver(open: () => Promise<Duplex>): Docker {
  const agent = Object.assign(new Agent(), {
    createConnection(_: unknown, done: (error: unknown, stream?: Duplex) => void) {
      open().then((stream) => done(undefined, stream), done);
    },
  });
  // Spelled out, or the environment's DOCKER_HOST would win.
  return new Docker({ agent, socketPath: '/engine', host: undefined, protocol: 'http', timeout: undefined } as object);
}

const statusOf = (error: unknown) => (error as { statusCode?: number } | undefined)?.statusCode;

interface StreamEvent {
  stream?: string;
  status?: string;
  error?: string;
}

/** A Docker-compatible engine. Every call is bounded, and ends when the connection to its host does. */
export class Engine {
  readonly docker: Docker;
  readonly host: Host;
  /** The target, as the user named it. */
  readonly name: string;
  readonly socket: string;

  private constructor(docker: Docker, host: Host, name: string, socket: string) {
    this.docker = docker;
    this.host = host;
    this.name = name;
    this.socket = socket;
  }

  static async on(host: Host, { target, socket }: Access): Promise<Engine> {
    const found = await findEngine(host, target, socket, async (open) => {
      const ping = clientOver(open)
        .ping()
        .then(
          () => true,
          () => false,
        );
      const answered = await within(PING_MS, abortable(ping, host.closed));
      if (answered !== undefined) return answered;
      throw new MeshError('timeout', `The engine on ${target} did not answer within ${duration(PING_MS)}. Restart it.`);
    });
    return new Engine(clientOver(found.open), host, target, found.socket);
  }

  /** `what` follows "could not". */
  async call<T>(what: string, work: Promise<T>, ms = CALL_MS): Promise<T> {
    const done = await within(
      ms,
      abortable(
        work.then((value) => ({ value })),
        this.host.closed,
      ),
    ).catch((cause: unknown) => {
      this.host.closed.throwIfAborted();
      if (cause instanceof MeshError) throw cause;
      const reason = messageOf(cause)
        .replace(/^\(HTTP code \d+\) .*? - /, '')
        .trim()
        .slice(0, 2000);
      throw new MeshError('engine', `The engine on ${this.name} could not ${what}: ${reason}`, { cause });
    });
    if (!done) throw new MeshError('timeout', `The engine on ${this.name} did not ${what} within ${duration(ms)}.`);
    return done.value;
  }

  /** As `call`, but with nothing for a thing that is not there, or is already as wanted. */
  attempt<T>(what: string, work: Promise<T>, ms?: number): Promise<T | undefined> {
    const tolerant = work.catch((error) =>
      [304, 404].includes(statusOf(error) ?? 0) ? undefined : Promise.reject(error),
    );
    return this.call(what, tolerant, ms);
  }

  /** Reads a build or a pull to its end. The engine has long since answered 200 when it reports a failure. */
  async follow(
    what: string,
    start: (abortSignal: AbortSignal) => Promise<NodeJS.ReadableStream>,
    onLine: (line: string) => void,
    { signal, ms }: { signal: AbortSignal; ms: number },
  ): Promise<void> {
    const over = new AbortController();
    const read = async () => {
      const input = (await start(over.signal)).on('error', ignore);
      // It passes on its input's errors, even once the loop has ended.
      for await (const line of createInterface({ input }).on('error', ignore)) {
        const { stream, status, error } = (line.trim() ? JSON.parse(line) : {}) as StreamEvent;
        if (error) throw new Error(error);
        for (const text of (stream ?? status ?? '').split('\n')) if (text.trim()) onLine(text.trim());
      }
    };
    await this.call(what, abortable(read(), signal), ms).finally(() => over.abort());
  }

  /** Splits the engine's framed output, and reads no faster than `stdout` is read. */
  demultiplex(framed: Readable, stderr?: Writable): Readable {
    const stdout = new PassThrough();
    this.docker.modem.demuxStream(framed, stdout, stderr ?? stdout);
    framed.on('data', () => stdout.writableNeedDrain && framed.pause()).on('error', ignore);
    for (const event of ['end', 'close']) framed.once(event, () => stdout.end());
    return stdout.on('drain', () => framed.resume());
  }

  /** Starts a command in a container. */
  async exec(container: string, Cmd: string[], { Tty = false, Env = [] as string[] } = {}) {
    const options = { Cmd, Tty, Env, AttachStdin: true, AttachStdout: true, AttachStderr: true };
    const exec = await this.call('run a command in the container', this.docker.getContainer(container).exec(options));
    const raw = await this.call('attach to the container', exec.start({ hijack: true, stdin: true, Tty }));
    const unread = new Writable({ write: (_, __, done) => done() });
    return { exec, stream: joined(Tty ? raw : this.demultiplex(raw, unread), raw, () => raw.destroy()) };
  }
}
