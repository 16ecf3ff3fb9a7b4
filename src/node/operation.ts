import type * as z from 'zod';
import type { Call } from '../acp/rpc-peer.ts';
import type { Requester } from '../tasks/tasks.ts';
import type { Services } from './services.ts';

/** `owner` is this machine's user. `member` adds the members of the mesh, and `peer` its workers too. */
export type Access = 'owner' | 'member' | 'peer';

export interface Caller extends Requester {
  access: Access;
}

export interface Context {
  node: Services;
  caller: Caller;
  call: Call;
  /** From the request's `_meta`. The turns that it starts carry it. */
  traceparent?: string;
}

export interface Operation<I extends z.ZodType = z.ZodType, O extends z.ZodType = z.ZodType> {
  summary: string;
  access: Access;
  input: I;
  output: O;
  run(input: z.output<I>, context: Context): z.input<O> | Promise<z.input<O>>;
}

export const operation = <I extends z.ZodType, O extends z.ZodType>(declared: Operation<I, O>): Operation<I, O> =>
  declared;
