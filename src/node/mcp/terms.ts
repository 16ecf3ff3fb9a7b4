import type * as z from 'zod';
import { Work } from '../delegation.ts';
import type { UserOperations } from '../operations.ts';

/** What the user fixes when starting the server. No tool takes these, so a model cannot change them. */
export const Terms = Work.pick({
  permissions: true,
  timeout: true,
  cwd: true,
  workspace: true,
  dir: true,
  parent: true,
});
export type Terms = z.infer<typeof Terms>;

/** Calls one of the node's operations, in this process or over its socket. */
export type Invoke = <Name extends keyof UserOperations>(
  name: Name,
  input: z.input<UserOperations[Name]['input']>,
  signal?: AbortSignal,
) => Promise<z.output<UserOperations[Name]['output']>>;
