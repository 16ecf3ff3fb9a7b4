import type { Command } from 'commander';
import { connect } from '../../client/client.ts';
import { command, type TurnFlags, turnOptions, withTurnFlags } from '../arguments.ts';
import { hasTerminal } from '../ask.ts';
import { type FollowFlags, follow } from '../follow.ts';
import { readPrompt } from '../input.ts';
import { ndjsonOption } from './tasks.ts';

export interface WorkFlags extends FollowFlags, TurnFlags {
  file?: string;
}

/** The options of every command that sends a prompt. */
export const withWorkFlags = (added: Command): Command =>
  withTurnFlags(
    added
      .addOption(ndjsonOption())
      .option('-f, --file <file>', 'read the prompt from a file, or from stdin for -')
      .option('-d, --detach', "print the task's id once it is accepted, and return"),
  );

export async function turnInput(words: string[], flags: WorkFlags) {
  return {
    ...turnOptions(flags),
    prompt: await readPrompt(words, flags.file),
    ask: Boolean(flags.detach) || hasTerminal(),
  };
}

export function addWorkCommands(program: Command): void {
  const delegate = command(program, 'delegate [prompt...]', 'hand a task to an agent, and stream its answer', [
    'acpmesh delegate --to gpu/claude "Why is this test flaky?"',
    'acpmesh delegate --to gpu --detach --approve-all -f plan.md',
  ]).option('--to <target>', 'NODE, or NODE/AGENT');
  withWorkFlags(delegate).action(async (words: string[], flags: WorkFlags & { to?: string }) => {
    const input = await turnInput(words, flags);
    const client = await connect();
    process.exitCode = await follow(
      client,
      await client.delegate({ ...input, to: flags.to, cwd: process.cwd() }),
      flags,
    );
  });

  const send = command(program, 'send <id> [prompt...]', 'continue a task, in the same session', [
    'acpmesh send 1a2b "Now add a test"',
  ]);
  withWorkFlags(send).action(async (id: string, words: string[], flags: WorkFlags) => {
    const input = await turnInput(words, flags);
    const client = await connect();
    process.exitCode = await follow(client, await client.send({ ...input, id }), flags);
  });
}
