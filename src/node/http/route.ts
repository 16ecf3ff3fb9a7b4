import type { IncomingMessage, ServerResponse } from 'node:http';
import type * as z from 'zod';
import { refuseUnknown } from '../../base/suggest.ts';
import { validate } from '../../base/validate.ts';
import type { Services } from '../services.ts';

export type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => unknown;

export interface Route {
  /** Served without the token. `Host` and `Origin` are still checked. */
  open?: boolean;
  /** Called once, at the first request, so that a node pays only for what is used. */
  load(node: Services): Handler | Promise<Handler>;
}

const TYPED = ['timeout', 'retries', 'workspace'];

/** Options from a URL's query, where they are spelt as in the operations. */
export function queryOptions<S extends z.ZodObject>(schema: S, { searchParams }: URL): z.output<S> {
  const entries = [...searchParams].map(([name, text]) => {
    if (name === 'tags') return [name, searchParams.getAll(name)];
    return [name, TYPED.includes(name) && /^(true|false|(0|[1-9]\d*)(\.\d+)?)$/.test(text) ? JSON.parse(text) : text];
  });
  refuseUnknown([...searchParams.keys()], Object.keys(schema.shape), 'query');
  return validate(schema, Object.fromEntries(entries), 'query');
}
