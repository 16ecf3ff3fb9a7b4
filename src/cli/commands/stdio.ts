import type { Command } from 'commander';
import { turnOptions, withExamples, withTurnFlags } from '../arguments.ts';
import { bridge } from '../bridge.ts';
import { type RouteFlags, routeOptions, type WorkFlags, withDirectoryFlags, withRouteFlags } from './work.ts';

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
}
