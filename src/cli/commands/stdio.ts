import type { Command } from 'commander';
import { type TurnFlags, turnOptions, withExamples, withTurnFlags } from '../arguments.ts';
import { bridge } from '../bridge.ts';
import { type RouteFlags, routeOptions, withRouteFlags } from './work.ts';

export function addStdioCommands(program: Command): void {
  const acp = program.command('acp').description('be an ACP agent on stdio, for an editor');
  withExamples(withTurnFlags(withRouteFlags(acp)), ['acpmesh acp --to gpu/claude']).action(
    (flags: TurnFlags & RouteFlags) => bridge('_acpmesh/defaults', { ...turnOptions(flags), ...routeOptions(flags) }),
  );
}
