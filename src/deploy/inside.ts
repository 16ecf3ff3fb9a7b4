import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { LineChannel } from '../acp/channel.ts';
import { RpcPeer } from '../acp/rpc-peer.ts';
import { MESSAGE_LIMITS } from '../base/limits.ts';
import type { Engine } from './engine.ts';
import { inContainer } from './layout.ts';

/** Calls an operation of the node in a container, as its owner. */
export type Inside = (operation: string, input: object, ms?: number) => Promise<unknown>;

/** Reaches the container's node through the engine, which needs no link. The node gets `seconds` to come up. */
export async function withNodeIn<T>(
  engine: Engine,
  container: string,
  { seconds, signal }: { seconds: number; signal: AbortSignal },
  work: (call: Inside) => Promise<T>,
): Promise<T> {
  const { stream } = await engine.exec(container, inContainer('attach', String(seconds)));
  const rpc = new RpcPeer(new LineChannel(stream, stream), MESSAGE_LIMITS);
  try {
    return await work((operation, input, ms = (seconds + 10) * 1000) =>
      engine.call('get an answer from the container', rpc.call(operation, input, signal), ms),
    );
  } finally {
    stream.destroy();
  }
}

/** Deletes the settings of every revision but the container's own. */
export async function settle(engine: Engine, container: string): Promise<void> {
  const { stream } = await engine.exec(container, inContainer('settle'));
  await engine.call('clear old settings', finished(stream.resume(), { writable: false }));
}

export async function logsOf(engine: Engine, container: string, tail: number, follow = false): Promise<Readable> {
  const options = { stdout: true, stderr: true, tail };
  const found = engine.docker.getContainer(container);
  const what = "read the container's log";
  const framed = follow
    ? ((await engine.call(what, found.logs({ ...options, follow }))) as Readable)
    : Readable.from([await engine.call(what, found.logs({ ...options, follow }))]);
  return engine.demultiplex(framed);
}

/** The last words of a container that did not come up. One that keeps restarting says the same each time. */
export async function lastWords(engine: Engine, container: string): Promise<string> {
  const lines = (await text(await logsOf(engine, container, 20))).split('\n');
  return [...new Set(lines)].join('\n').trim().slice(-2000);
}
