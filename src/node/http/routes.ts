import { pageRoutes } from './page.ts';
import type { Route } from './route.ts';
import { signInRoute } from './sign-in-route.ts';

/** By path. `*` takes every path that is not listed. */
export const routes: Record<string, Route> = {
  ...pageRoutes,
  '/sign-in': signInRoute,
  '/healthz': {
    load: () => (_, response) => response.setHeader('content-type', 'application/json').end('{"ok":true}'),
  },
  '/metrics': {
    load: (node) => async (_, response) => {
      const { type, text } = await node.metrics.scrape(node);
      response.setHeader('content-type', type).end(text);
    },
  },
  '/acp': { load: async (node) => (await import('./acp.ts')).acpOverHttp(node) },
  '/mcp': { load: async (node) => (await import('./mcp.ts')).mcpOverHttp(node) },
};
