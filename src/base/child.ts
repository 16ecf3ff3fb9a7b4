import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { ignore, within } from './async.ts';
import { newId } from './ids.ts';
import { OWNER_VARIABLE } from './process-table.ts';
import { ProcessTree } from './process-tree.ts';

export type Command = readonly [string, ...string[]];

export interface ChildOptions {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Names the node, so that its next run can find what this one left behind. */
  owner: string;
}

export interface Exit {
  code: number | null;
  /** How it ended, to follow a program's name. */
  summary: string;
  /** Set when the program could not be started at all. */
  spawnError?: Error;
}

const TAIL_CHARS = 2000;
const PIPE_LINGER_MS = 200;
const RUN = newId();

/** A process that is stopped together with everything that it started. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once the process has ended and its output has been read. */
  readonly exited: Promise<Exit>;
  readonly #tree: ProcessTree;
  #stderr = '';
  #stopped?: Promise<void>;

  constructor([program, ...args]: Command, { cwd, env, owner }: ChildOptions) {
    const mark = `${owner}.${RUN}.${newId()}`;
    const child = spawn(program, args, {
      cwd,
      env: { ...env, [OWNER_VARIABLE]: mark },
      detached: process.platform !== 'win32',
    });
    this.process = child;
    // The built-in agent marks each of its commands by adding to its own mark.
    this.#tree = new ProcessTree((row) => row.session === child.pid || Boolean(row.owner()?.startsWith(mark)));
    child.stdin.on('error', ignore);
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-TAIL_CHARS);
    });
    this.exited = new Promise((resolve) => {
      child.on('error', (spawnError) => resolve({ code: null, summary: 'could not be started', spawnError }));
      child.once('exit', (code, signal) => {
        const exit = { code, summary: signal ? `was killed by ${signal}` : `exited with code ${code}` };
        child.once('close', () => resolve(exit));
        // A descendant that holds the pipes open would keep "close" from ever coming.
        void this.stop().then(() => setTimeout(() => resolve(exit), PIPE_LINGER_MS).unref());
      });
    });
  }

  get stderrTail(): string {
    return this.#stderr.trim();
  }

  /** Closes stdin, gives the process `graceMs` to exit, then ends the whole tree. */
  stop(graceMs = 0): Promise<void> {
    this.#stopped ??= (async () => {
      if (graceMs > 0) {
        this.#tree.scan();
        this.process.stdin.end();
        await within(graceMs, new Promise((resolve) => this.process.once('exit', resolve)));
      }
      await this.#tree.stop();
      this.process.kill('SIGKILL');
    })();
    return this.#stopped;
  }
}

/** Ends what earlier runs of this node started and never stopped. */
export function stopLeftovers(owner: string): Promise<void> {
  return new ProcessTree((row) => {
    const [node, run] = row.owner()?.split('.') ?? [];
    return node === owner && run !== RUN;
  }).stop();
}
