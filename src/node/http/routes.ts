import type { Route } from './route.ts';

/** By path. `*` takes every path that is not listed. */
export const routes: Record<string, Route> = {
  '/healthz': {
    load: () => (_, response) => response.setHeader('content-type', 'application/json').end('{"ok":true}'),
  },
  '/acp': { load: async (node) => (await import('./acp.ts')).acpOverHttp(node) },
};
