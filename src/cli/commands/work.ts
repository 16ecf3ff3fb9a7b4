import { type Command, InvalidArgumentError, Option } from 'commander';
import { connect, type Output } from '../../client/client.ts';
import { collect, command, type TurnFlags, turnOptions, wholeNumber, withTurnFlags } from '../arguments.ts';
import { hasTerminal } from '../ask.ts';
import { EXIT } from '../exit-codes.ts';
import { type FollowFlags, follow } from '../follow.ts';
import { readPrompt } from '../input.ts';
import { err, note, print, report } from '../output.ts';
import { oneLine } from '../text.ts';
import { ndjsonOption } from './tasks.ts';

export interface WorkFlags extends FollowFlags, TurnFlags {
  file?: string;
  workspace?: boolean;
  include?: string[];
  dir?: string;
  role?: string;
}

const withInputFlags = (added: Command): Command =>
  added
    .addOption(ndjsonOption())
    .option('-f, --file <file>', 'read the prompt from a file, or from stdin for -')
    .option('-d, --detach', "print the task's id once it is accepted, and return");

/** The options that say which files the agent gets. */
export const withDirectoryFlags = (added: Command): Command =>
  added
    .option('--no-workspace', "give the agent an empty directory, not this repository's working tree")
    .option('--dir <name>', "run in place, in a directory that the running node's config shares");

/** The options of every command that starts a task. */
export const withPromptFlags = (added: Command): Command =>
  withDirectoryFlags(withInputFlags(added)).option(
    '--include <file>',
    'also send this ignored or secret file; can be repeated',
    collect,
  );

export async function turnInput(words: string[], flags: WorkFlags) {
  const prompt = await readPrompt(words, flags.file);
  return {
    ...turnOptions(flags),
    prompt,
    ask: Boolean(flags.detach) || hasTerminal(),
    cwd: process.cwd(),
    workspace: flags.workspace,
    include: flags.include,
    dir: flags.dir,
    role: flags.role,
  };
}

export const roleOption = (): Option => new Option('--role <name>', 'a role to take; list them with: acpmesh roles');

export interface RouteFlags {
  to?: string;
  policy?: Output<'explain'>['policy'];
  pool?: string;
  tag?: string[];
  agent?: string;
  retries?: number;
}

const POLICIES: RouteFlags['policy'][] = ['best-fit', 'round-robin', 'random', 'lowest-load'];

function oneTarget(target: string, earlier: string | undefined): string {
  if (earlier === undefined) return target;
  throw new InvalidArgumentError('A task has one target. To ask several, use: acpmesh fanout --to A --to B');
}

/** The options that say where a task goes. */
export const withRouteFlags = (added: Command): Command =>
  added
    .option('--to <target>', 'NODE, or NODE/AGENT; without it, the pool chooses', oneTarget)
    .addOption(
      new Option('--policy <policy>', 'how the pool chooses (default: best-fit)').choices(POLICIES as string[]),
    )
    .option('--pool <name>', 'choose within a pool from config.yaml')
    .option('--tag <tag>', 'only agents with this tag; can be repeated', collect)
    .option('--agent <name>', 'only agents of this name')
    .option('--retries <count>', 'run it again after a failure, even one that may have had effects', wholeNumber);

export const routeOptions = ({ to, policy, pool, tag, agent, retries }: RouteFlags) => ({
  to,
  policy,
  pool,
  tags: tag,
  agent,
  retries,
});

async function explanation({ policy, candidates }: Output<'explain'>): Promise<string> {
  const { alignColumns } = await import('../columns.ts');
  const percent = (share: number | undefined) => (share === undefined ? '' : `${Math.round(share * 100)}%`);
  const rows = candidates.map(({ target, excluded, match, successRate, load, free }) => [
    oneLine(target, 80),
    match?.toFixed(2) ?? '',
    percent(successRate),
    percent(load),
    excluded ? `excluded: ${oneLine(excluded, 300)}` : free ? 'free' : 'busy',
  ]);
  return [`Policy: ${policy}`, ...alignColumns([['TARGET', 'MATCH', 'SUCCESS', 'LOAD', 'STATE'], ...rows])].join('\n');
}

export function addWorkCommands(program: Command): void {
  const delegate = command(program, 'delegate [prompt...]', 'hand a task to an agent, and stream its answer', [
    'acpmesh delegate "Speed up this SQL query"',
    'acpmesh delegate --to gpu/claude "Why is this test flaky?"',
    'acpmesh delegate --policy lowest-load --tag linux --detach --approve-all -f plan.md',
  ]);
  withTurnFlags(withPromptFlags(withRouteFlags(delegate)))
    .addOption(roleOption())
    .addOption(new Option('--explain', 'first show how the pool sees each agent').conflicts('to'))
    .addOption(new Option('--dry-run', 'show only that, and start nothing').conflicts('to'))
    .action(async (words: string[], flags: WorkFlags & RouteFlags & { explain?: boolean; dryRun?: boolean }) => {
      const input = { ...(await turnInput(words, flags)), ...routeOptions(flags) };
      const client = await connect();
      const explained = flags.explain || flags.dryRun ? await client.explain(input) : undefined;
      if (explained && flags.dryRun) {
        await report(flags, explained, async () => print(await explanation(explained)));
        if (explained.candidates.every(({ excluded }) => excluded)) process.exitCode = EXIT.notFound;
        return;
      }
      if (explained) note(err.dim(await explanation(explained)));
      process.exitCode = await follow(client, { ...(await client.delegate(input)), extra: explained }, flags);
    });

  const fanout = command(program, 'fanout [prompt...]', "give the same task to every node's default agent, at once", [
    'acpmesh fanout "Review this design"',
    'acpmesh fanout --check "npm test" "Fix the failing test"',
    'acpmesh fanout --to gpu/claude --to mini/codex --first 1 "Find the leak"',
  ])
    .option('--to <target>', 'ask only this target; can be repeated', collect)
    .addOption(roleOption())
    .option('--all-agents', 'ask every agent of every node')
    .option('--first <count>', 'cancel the rest after this many successes', wholeNumber)
    .option('--check <command>', "run this in each result's checkout, and rank the results");
  withTurnFlags(withPromptFlags(fanout)).action(
    async (
      words: string[],
      flags: WorkFlags & { to?: string[]; allAgents?: boolean; first?: number; check?: string },
    ) => {
      const { to, allAgents, first, check } = flags;
      const input = { ...(await turnInput(words, flags)), to, allAgents, first, check };
      const client = await connect();
      process.exitCode = await follow(client, await client.fanout(input), flags);
    },
  );

  const send = command(program, 'send <id> [prompt...]', 'continue a task, in the same session', [
    'acpmesh send 1a2b "Now add a test"',
  ]).option('--sync', "first merge your newer edits into the task's checkout");
  withTurnFlags(withInputFlags(send)).action(
    async (id: string, words: string[], flags: WorkFlags & { sync?: boolean }) => {
      const input = await turnInput(words, flags);
      const client = await connect();
      process.exitCode = await follow(client, await client.send({ ...input, id, sync: flags.sync }), flags);
    },
  );
}
