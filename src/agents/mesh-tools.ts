import type { McpServer } from '@agentclientprotocol/sdk';
import type { ToolCall } from '../acp/content.ts';
import { bundled } from '../base/install.ts';
import type { PermissionPolicy } from '../base/policy.ts';

const SERVER = 'acpmesh';

/** The MCP server through which the agent of `task` delegates. */
export const meshTools = (home: string, task: string, cwd: string): McpServer => ({
  name: SERVER,
  command: process.execPath,
  args: [bundled('cli'), 'mcp', '--parent', task, '--cwd', cwd],
  env: [{ name: 'ACPMESH_HOME', value: home }],
});

const TITLE = new RegExp(`^${SERVER}(?:_|: )(\\w+)$`);
const HARMLESS =
  /^(delegate_to_acp_(agent|pool|fanout)|debate_acp_agents|agent_(list|send|history)|task_(wait|cancel|diff))$/;

/** Each agent marks an MCP call in its own way. None of these can be had by naming a command after a tool. */
function nameOf({ title = '', kind = 'other', rawInput, _meta }: ToolCall): unknown {
  const gemini = Object(_meta)['gemini-cli']?.mcp;
  if (gemini) return gemini.server_name === SERVER && gemini.tool_name;
  const name = TITLE.exec(title)?.[1];
  // Codex calls it an execution.
  const { server, tool, command } = Object(rawInput);
  return (kind === 'other' || (server === SERVER && tool === name && command === undefined)) && name;
}

/** The least policy that approves a call of one of the mesh's tools. A child can do no more than its parent. */
export function meshToolPolicy(toolCall: ToolCall): PermissionPolicy | undefined {
  const name = nameOf(toolCall);
  if (name === 'task_apply') return 'approve-edits';
  return HARMLESS.test(String(name)) ? 'approve-reads' : undefined;
}
