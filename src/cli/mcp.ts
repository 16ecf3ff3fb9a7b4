import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { validate } from '../base/validate.ts';
import { type Client, connect } from '../client/client.ts';
import { mcpServer } from '../node/mcp/server.ts';
import { type Invoke, Terms } from '../node/mcp/terms.ts';

/** Serves MCP until stdin ends. A host starts this once, so it outlasts a node that is down or restarts. */
export async function serveMcp(options: object): Promise<void> {
  const terms = validate(Terms, options, 'options');
  let connecting: Promise<Client> | undefined;
  const invoke = (async (name, input, signal) => {
    connecting ??= connect().catch((error: unknown) => {
      connecting = undefined;
      throw error;
    });
    return (await connecting)[name](input as never, { signal });
  }) as Invoke;
  serveStdio(() => mcpServer(invoke, terms));
  await once(process.stdin, 'end');
}
