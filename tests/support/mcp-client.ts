import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onStop, type TestNode } from './nodes.ts';

interface Options {
  over?: 'stdio' | 'http';
  /** `modern` is the stateless revision of 2026. */
  era?: 'legacy' | 'modern';
  cwd?: string;
  permissions?: string;
  elicit?(params: object): unknown;
}

/** A connected client from the official MCP SDK. */
export async function mcpClient(
  node: TestNode,
  { over = 'stdio', era, cwd = node.cwd, permissions, elicit }: Options = {},
) {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      capabilities: elicit ? { elicitation: { form: {} } } : {},
      versionNegotiation: { mode: era === 'modern' ? 'auto' : 'legacy' },
    },
  );
  if (elicit) client.setRequestHandler('elicitation/create', ({ params }) => elicit(params) as never);
  if (over === 'stdio') {
    const [command = '', ...args] = node.argv('mcp', ...(permissions ? [`--${permissions}`] : []));
    await client.connect(new StdioClientTransport({ command, args, cwd, env: node.env as Record<string, string> }));
  } else {
    const url = new URL(`${node.url}/mcp?${new URLSearchParams({ cwd, ...(permissions && { permissions }) })}`);
    const headers = { authorization: `Bearer ${(await node.run(['token'])).stdout.trim()}` };
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  }
  onStop(() => client.close());
  async function call(name: string, args: Record<string, unknown> = {}, options?: Parameters<Client['callTool']>[1]) {
    const { structuredContent, content, isError } = await client.callTool({ name, arguments: args }, options);
    return { ...(structuredContent as object), said: (content[0] as { text: string }).text, isError };
  }
  return { client, call };
}
