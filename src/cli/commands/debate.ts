import type { Command } from 'commander';
import { covers } from '../../base/policy.ts';
import { connect } from '../../client/client.ts';
import { collect, command, wholeNumber, withTurnFlags } from '../arguments.ts';
import { follow } from '../follow.ts';
import { err, note } from '../output.ts';
import { turnInput, type WorkFlags, withPromptFlags } from './work.ts';

interface DebateFlags extends Omit<WorkFlags, 'role'> {
  role?: string[];
  with?: string[];
  stance?: string[];
  moderator?: string | false;
  rounds?: number;
  earlyStop: boolean;
  choices?: string[];
  maxTurns?: number;
}

/** Shared options that mean something else here. An empty text hides one. */
const HELP: Record<string, string> = {
  '--timeout': 'stop the whole debate after this long, and give what there is',
  '--model': 'a model that every debater and the moderator offer',
  '--approve-reads': 'approve reads in the checkout, except .env files and keys (default)',
  '--approve-edits': '',
  '--approve-all': '',
};

export function addDebateCommand(program: Command): void {
  const debate = command(program, 'debate [question...]', 'get a second opinion from agents that argue it out', [
    'acpmesh debate "Should we move this queue to Postgres?"',
    'acpmesh debate --with gpu/claude --with mini/codex --stance "mini=Assume that it is broken" "Is this lock safe?"',
    'git diff main | acpmesh debate --choices merge,reject --max-turns 8 -f - "Merge this?"',
  ])
    .option('--with <target>', 'a debater; can be repeated (default: up to three healthy agents)', collect)
    .option('--stance <[target=]text>', "a debater's viewpoint; can be repeated", collect)
    .option('--role <[target=]name>', "a debater's role; can be repeated, and one alone is everyone's", collect)
    .option('--moderator <target>', 'who moderates (default: chosen for you)')
    .option('--no-moderator', 'let the debaters vote')
    .option('--rounds <count>', 'the most rounds, the opening included (default: 3)', wholeNumber)
    .option('--no-early-stop', 'go through every round')
    .option('--choices <a,b,c>', 'make the answer one of these', (list: string) => list.split(','))
    .option('--max-turns <count>', "the most turns in all, the moderator's included", wholeNumber);
  withTurnFlags(withPromptFlags(debate)).action(async (words: string[], flags: DebateFlags) => {
    const { stance: stances, moderator, rounds, earlyStop, choices, maxTurns } = flags;
    const role = flags.role?.length === 1 ? flags.role.find((one) => !one.includes('=')) : undefined;
    const roles = role === undefined ? flags.role : [];
    const turn = await turnInput(words, { ...flags, role });
    if (turn.permissions && !covers('approve-reads', turn.permissions))
      note(err.yellow(`A debate only reads, so --${turn.permissions} has no effect.`));
    const client = await connect();
    const input = { ...turn, with: flags.with, stances, roles, moderator, rounds, earlyStop, choices, maxTurns };
    process.exitCode = await follow(client, await client.debate(input), flags);
  });
  // Both set one value, so the parser's own check for conflicts cannot tell them apart.
  const given = new Set<string>();
  for (const name of ['moderator', 'no-moderator']) {
    debate.on(`option:${name}`, () => {
      if (given.add(name).size > 1)
        debate.error("error: option '--moderator' cannot be used with option '--no-moderator'");
    });
  }
  for (const option of debate.options) {
    option.description = HELP[option.long ?? ''] ?? option.description;
    if (option.description === '') option.hideHelp();
  }
}
