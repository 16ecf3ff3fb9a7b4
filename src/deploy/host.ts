import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, type NetConnectOpts } from 'node:net';
import { Duplex, type Readable, type Writable } from 'node:stream';
import { ignore } from '../base/async.ts';

/** A machine with an engine: this one, or one at the end of an SSH connection. */
export interface Host {
  /** The name at which others may reach it. None for this machine. */
  readonly address?: string;
  /** Fires, with the reason, when the connection is gone. */
  readonly closed: AbortSignal;
  /** The input and output of its `/bin/sh`. */
  shell(): Promise<Duplex>;
  socket(path: string): Promise<Duplex>;
  /** A port on its loopback. */
  port(port: number): Promise<Duplex>;
  close(): void;
}

/** Two halves as one ordinary stream, which ends with its output. SSH channels only resemble one. */
export function joined(output: Readable, input: Writable, close: () => void): Duplex {
  const duplex = new Duplex({
    allowHalfOpen: false,
    read: () => void output.resume(),
    write: (chunk, _, done) => void input.write(chunk, () => done()),
    final(done) {
      input.end();
      done();
    },
    destroy(error, done) {
      close();
      output.resume();
      done(error);
    },
  });
  output.on('data', (chunk) => duplex.destroyed || duplex.push(chunk) || output.pause());
  output.on('end', () => duplex.push(null));
  for (const half of [output, input]) half.on('error', (error: Error) => duplex.destroy(error));
  // A write to a closed channel never completes.
  return duplex.once('end', () => duplex.destroy()).on('error', ignore);
}

export function localProgram(...args: string[]): Duplex {
  const child = spawn('/bin/sh', args, { stdio: ['pipe', 'pipe', 'ignore'] }).on('error', ignore);
  return joined(child.stdout, child.stdin, () => child.kill());
}

export async function openConnection(options: NetConnectOpts): Promise<Duplex> {
  const socket = connect(options).setNoDelay(true).on('error', ignore);
  await once(socket, 'connect');
  return socket;
}

export const localHost = (): Host => ({
  closed: new AbortController().signal,
  shell: async () => localProgram(),
  socket: (path) => openConnection({ path }),
  port: (port) => openConnection({ host: '127.0.0.1', port }),
  close: ignore,
});
