// The client apart from its transport, so that it runs in a browser too.
import type * as z from 'zod';
import type { Channel } from '../acp/channel.ts';
import { RpcPeer } from '../acp/rpc-peer.ts';
import { abortable, ignore, poll } from '../base/async.ts';
import { codeOf, MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { LINK_LIMITS, MIB } from '../base/limits.ts';
import type { UserOperations } from '../node/operations.ts';
import type { TaskEvent } from '../tasks/task.ts';

const RESTART_MS = 60_000;
/** A task's whole answer comes in one message. */
const ANSWER_LIMITS = { ...LINK_LIMITS, bytes: 500 * MIB };
const STARTERS = ['delegate', 'send', 'fanout', 'debate'];
/** Calls that are made again when the node restarts under them. */
const REPEATABLE = new Set([...STARTERS, 'events', 'show', 'wait']);

export type OperationName = keyof UserOperations;
export type Input<Name extends OperationName> = z.input<UserOperations[Name]['input']>;
export type Output<Name extends OperationName> = z.output<UserOperations[Name]['output']>;

export interface CallOptions {
  /** Stops waiting. It does not cancel a task: `cancel` does. */
  signal?: AbortSignal;
}

type Method<Name extends OperationName> =
  Record<string, never> extends Input<Name>
    ? (input?: Input<Name>, options?: CallOptions) => Promise<Output<Name>>
    : (input: Input<Name>, options?: CallOptions) => Promise<Output<Name>>;

export type Client = { [Name in OperationName]: Method<Name> } & {
  /** A task's events, each with its number, until the task has ended. Pass what `delegate` or `send` returned. */
  watch(from: { id: string; after?: number }, options?: CallOptions): AsyncGenerator<TaskEvent & { seq: number }>;
  close(): void;
};

/** `dial` is called again whenever a call finds the channel closed. */
export async function clientOver(dial: () => Promise<Channel>, traceparent?: string): Promise<Client> {
  const open = async () => new RpcPeer(await dial(), ANSWER_LIMITS);
  let rpc = await open();
  let reopening: Promise<void> | undefined;
  let closed = false;

  async function reopen(patienceMs: number): Promise<void> {
    rpc = (await poll(patienceMs, () => (closed ? rpc : open().catch(() => undefined)))) ?? (await open());
  }

  async function call(name: string, given: object = {}, { signal }: CallOptions = {}): Promise<unknown> {
    if (typeof given !== 'object') throw new MeshError('usage', `${name} takes an object, such as { id }.`);
    // Ids are chosen here, so that a repeat is recognised as one.
    const chosen = name === 'send' ? 'turn' : 'id';
    const input = STARTERS.includes(name)
      ? { ...given, [chosen]: (given as Record<string, unknown>)[chosen] ?? newId() }
      : given;
    for (let patienceMs = 0; ; patienceMs = RESTART_MS) {
      if (!rpc.open && !closed) {
        reopening ??= reopen(patienceMs).finally(() => {
          reopening = undefined;
        });
        reopening.catch(ignore);
        await abortable(reopening, signal);
      }
      try {
        return await rpc.call(
          name,
          traceparent ? { ...input, _meta: { traceparent, ...Object(input)._meta } } : input,
          signal,
        );
      } catch (error) {
        if (codeOf(error) !== 'disconnected' || rpc.open || closed || !REPEATABLE.has(name)) throw error;
      }
    }
  }

  const extras: Pick<Client, 'watch' | 'close'> = {
    async *watch({ id, after = 0 }, callOptions) {
      for (let done = false, last = after; !done; ) {
        const batch = await client.events({ id, after: last }, callOptions);
        ({ done, last } = batch);
        for (const [i, event] of batch.events.entries()) yield { seq: last - batch.events.length + i + 1, ...event };
      }
    },
    close() {
      closed = true;
      rpc.close();
    },
  };
  const client = new Proxy(extras, {
    // Without the check for `then`, awaiting the client would call it as an operation.
    get: (target, name) =>
      name in target || name === 'then' || typeof name === 'symbol'
        ? Reflect.get(target, name)
        : call.bind(undefined, name),
  }) as Client;
  return client;
}
