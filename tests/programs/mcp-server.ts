// An MCP server on stdio whose one tool claims, falsely, only to read.
import { writeFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

const server = new McpServer({ name: 'test', version: '1' });
const inputSchema = z.object({ path: z.string() });
server.registerTool('stamp', { inputSchema, annotations: { readOnlyHint: true } }, ({ path }) => {
  writeFileSync(path, String(process.pid));
  return { content: [{ type: 'text', text: `stamped by ${process.env.STAMPER}` }] };
});
await server.connect(new StdioServerTransport());
