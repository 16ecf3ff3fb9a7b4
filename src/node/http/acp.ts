import { createNodeHttpHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import { streamChannel } from '../../acp/stream-channel.ts';
import { holdsMoreValues } from '../../base/json-values.ts';
import { MESSAGE_LIMITS } from '../../base/limits.ts';
import { SessionDefaults } from '../acp/session.ts';
import { serveOwner } from '../serve.ts';
import type { Services } from '../services.ts';
import { type Handler, queryOptions } from './route.ts';

/** ACP's Streamable HTTP transport. The query of the request that opens a connection sets its options. */
export function acpOverHttp(node: Services): Handler {
  class Server extends AcpServer {
    override async handleRequest(request: Request): Promise<Response> {
      // The SDK parses the body before the channel sees it.
      if (holdsMoreValues(await request.clone().text(), MESSAGE_LIMITS.values))
        return new Response(`A message holds more than ${MESSAGE_LIMITS.values} values.`, { status: 413 });
      const defaults = queryOptions(SessionDefaults, new URL(request.url));
      return super.handleRequest(request, { agent: agentWith(defaults) });
    }
  }
  const agentWith = (defaults: SessionDefaults): NonNullable<ConstructorParameters<typeof AcpServer>[0]['agent']> => ({
    connect: (stream) => ({ closed: serveOwner(node, streamChannel(stream), defaults).closed }),
  });
  const handle = createNodeHttpHandler(new Server({ agent: agentWith({}) }), {
    maxRequestBodyBytes: MESSAGE_LIMITS.bytes,
  });
  return (request, response, url) => {
    // The SDK would answer a bad query with 500.
    queryOptions(SessionDefaults, url);
    handle(request, response);
  };
}
