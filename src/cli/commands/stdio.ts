import type { Command } from 'commander';
import { type TurnFlags, turnOptions, withExamples, withTurnFlags } from '../arguments.ts';
import { bridge } from '../bridge.ts';

export function addStdioCommands(program: Command): void {
  const acp = program
    .command('acp')
    .description('be an ACP agent on stdio, for an editor')
    .option('--to <target>', 'NODE, or NODE/AGENT');
  withExamples(withTurnFlags(acp), ['acpmesh acp --to gpu/claude']).action((flags: TurnFlags & { to?: string }) =>
    bridge('_acpmesh/defaults', { ...turnOptions(flags), to: flags.to }),
  );
}
