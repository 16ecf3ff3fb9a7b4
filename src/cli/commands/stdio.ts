import { resolve } from 'node:path';
import { Argument, type Command, Option } from 'commander';
import { command, type TurnFlags, turnOptions, withExamples, withPolicyFlags, withTurnFlags } from '../arguments.ts';
import { bridge } from '../bridge.ts';
import type { Format } from '../output.ts';
import type { HOSTS } from '../setup/hosts.ts';
import { type RouteFlags, routeOptions, type WorkFlags, withDirectoryFlags, withRouteFlags } from './work.ts';

const TOOLS: (keyof typeof HOSTS)[] = ['claude', 'codex', 'gemini', 'opencode', 'zed'];

export function addStdioCommands(program: Command): void {
  const acp = program.command('acp').description('be an ACP agent on stdio, for an editor');
  withExamples(withTurnFlags(withDirectoryFlags(withRouteFlags(acp))), ['acpmesh acp --to gpu/claude']).action(
    (flags: WorkFlags & RouteFlags) =>
      bridge('_acpmesh/defaults', {
        ...turnOptions(flags),
        ...routeOptions(flags),
        workspace: flags.workspace,
        dir: flags.dir,
      }),
  );

  const mcp = program.command('mcp').description('serve the mesh as MCP tools on stdio, for an agent');
  withExamples(withPolicyFlags(withDirectoryFlags(mcp)), ['acpmesh mcp --approve-reads'])
    .option('--cwd <dir>', 'the project, if the tool starts this elsewhere')
    .addOption(new Option('--parent <id>').hideHelp())
    .action(async (flags: WorkFlags & { cwd?: string }) => {
      const { serveMcp } = await import('../mcp.ts');
      await serveMcp({ ...flags, ...turnOptions(flags), cwd: resolve(flags.cwd ?? '.') });
    });

  const setup = command(program, 'setup', 'give the mesh to a coding agent or an editor', [
    'acpmesh setup claude --write',
    'acpmesh setup codex --approve-all',
  ]);
  withPolicyFlags(setup)
    .addArgument(new Argument('<tool>').choices(TOOLS))
    .option('--write', "add the entry to the tool's settings, instead of printing it")
    .action(async (name: keyof typeof HOSTS, flags: Format & TurnFlags & { write?: boolean }) => {
      const { permissions, timeout } = turnOptions(flags);
      const passed = [...(permissions ? [`--${permissions}`] : []), ...(timeout ? [`--timeout=${timeout}`] : [])];
      await (await import('../setup/setup.ts')).setUp(name, passed, flags);
    });
}
