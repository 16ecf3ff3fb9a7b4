import { randomUUID } from 'node:crypto';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport as Transport,
} from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { traceparentOf } from '../../base/trace.ts';
import { mcpServer } from '../mcp/server.ts';
import { type Invoke, Terms } from '../mcp/terms.ts';
import { invoke } from '../operations.ts';
import { ownerOf, UNCANCELLED } from '../serve.ts';
import type { Services } from '../services.ts';
import { type Handler, queryOptions } from './route.ts';

const MAX_SESSIONS = 200;

const Query = Terms.omit({ parent: true });

/** MCP's Streamable HTTP transport. The query sets the terms. */
export function mcpOverHttp(node: Services): Handler {
  const call = (async (name, input, signal = UNCANCELLED.signal) =>
    invoke(name, input, {
      node,
      caller: ownerOf(node),
      call: { signal },
      traceparent: traceparentOf(input),
    })) as Invoke;
  const serverFor = (request?: Request) => mcpServer(call, request ? queryOptions(Query, new URL(request.url)) : {});
  const stateless = createMcpHandler(({ requestInfo }) => serverFor(requestInfo), { legacy: 'reject' });
  // Before the 2026 revision, a cancellation or an answer is a request of its own, which only a session can match up.
  const sessions = new LRUCache<string, Transport>({
    max: MAX_SESSIONS,
    dispose: (transport) => void transport.close(),
  });

  async function fetch(request: Request): Promise<Response> {
    if (!(await isLegacyRequest(request))) return stateless.fetch(request);
    const id = request.headers.get('mcp-session-id');
    if (id !== null)
      return sessions.get(id)?.handleRequest(request) ?? new Response('No such session', { status: 404 });
    const transport: Transport = new Transport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (fresh) => void sessions.set(fresh, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await (await serverFor(request)).connect(transport);
    return transport.handleRequest(request);
  }

  const handle = toNodeHandler({ fetch });
  return (request, response, url) => {
    // The SDK would answer a bad query with 500.
    queryOptions(Query, url);
    return handle(request, response);
  };
}
