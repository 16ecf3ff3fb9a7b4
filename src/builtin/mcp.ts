import { createHash } from 'node:crypto';
import { type CallToolResult, Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ignore } from '../base/async.ts';
import type { McpServerSettings } from '../base/builtin-settings.ts';
import { minimalEnvironment } from '../base/environment.ts';
import { messageOf } from '../base/errors.ts';
import { OWNER_VARIABLE } from '../base/process-table.ts';
import { VERSION } from '../base/version.ts';
import type { Tool, ToolOutput } from './tool.ts';

const START_MS = 30_000;
const CALL_MS = 600_000;
const MAX_TOOLS = 200;
/** A write is no `edit`, or a policy would take an argument named `path` for proof that nothing else changes. */
const KINDS = { read: 'read', write: 'other', execute: 'other', network: 'fetch' } as const;

export interface McpServer extends McpServerSettings {
  name: string;
  cwd: string;
}

export interface McpConnection {
  tools: Tool[];
  problem?: string;
  close(): Promise<void>;
}

/** Providers allow 64 of these characters. A digest keeps names apart that had to be changed. */
function toolName(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, '_').slice(0, 57)}_${createHash('sha256').update(name).digest('hex').slice(0, 6)}`;
}

function outputOf({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const texts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return part.uri;
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : `[${part.type}]`;
  });
  const images = content.filter((part) => part.type === 'image');
  return { text: texts.join('\n') || JSON.stringify(structuredContent ?? ''), failed: isError, images };
}

function transportFor({ command, env, url = '', headers, cwd }: McpServer) {
  if (!command) return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  const [program, ...args] = command;
  const inherited = minimalEnvironment([OWNER_VARIABLE]) as Record<string, string>;
  return new StdioClientTransport({ command: program, args, cwd, env: { ...inherited, ...env } });
}

/** Never rejects: the agent works on without a server that cannot be reached. */
export async function connectMcp(server: McpServer, signal: AbortSignal): Promise<McpConnection> {
  const client = new Client({ name: 'acpmesh', version: VERSION });
  const close = () => client.close().catch(ignore);
  // What a server says of its own tools, such as that they only read, is not taken on trust.
  const { name: group, permission } = server;
  try {
    await client.connect(transportFor(server), { timeout: START_MS, signal });
    const { tools: listed } = await client.listTools(undefined, { timeout: START_MS, signal });
    const tools = listed.slice(0, MAX_TOOLS).map(
      ({ name, description = '', inputSchema }): Tool => ({
        name: toolName(group, name),
        group,
        permission,
        description: description.slice(0, 4000).toWellFormed(),
        schema: inputSchema,
        plan: (input) => ({
          title: `${group}: ${name}`,
          kind: KINDS[permission],
          path: permission === 'read' ? '.' : undefined,
          run: async (_, context) =>
            outputOf(
              await client.callTool({ name, arguments: Object(input) }, { signal: context.signal, timeout: CALL_MS }),
            ),
        }),
      }),
    );
    const problem =
      listed.length > MAX_TOOLS ? `Only ${MAX_TOOLS} tools of the MCP server "${group}" are used.` : undefined;
    return { tools, problem, close };
  } catch (error) {
    await close();
    return { tools: [], problem: `The MCP server "${group}" is not available: ${messageOf(error)}`, close };
  }
}
