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

/** Each agent spells the name of an MCP tool in its own way. */
const TITLES = [
  `mcp__${SERVER}__(\\w+)`,
  `mcp\\.${SERVER}\\.(\\w+)`,
  `${SERVER}(?:_|: )(\\w+)`,
  `(\\w+) \\(${SERVER} MCP Server\\)`,
];
const TITLE = new RegExp(`^(?:${TITLES.join('|')})$`);
const HARMLESS =
  /^(delegate_to_acp_(agent|pool|fanout)|debate_acp_agents|agent_(list|send|history)|task_(wait|cancel|diff))$/;

/** The least policy that approves a call of one of the mesh's tools. A child can do no more than its parent. */
export function meshToolPolicy({ title = '', kind = 'other' }: ToolCall): PermissionPolicy | undefined {
  const name = kind === 'other' ? TITLE.exec(title)?.slice(1).find(Boolean) : undefined;
  if (name === 'task_apply') return 'approve-edits';
  return HARMLESS.test(name ?? '') ? 'approve-reads' : undefined;
}
