import { type Command, InvalidArgumentError, Option } from 'commander';
import ms from 'ms';
import { PERMISSION_POLICIES, type PermissionPolicy } from '../base/policy.ts';

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

/** A number of seconds, or a time with a unit such as `10m`. */
export function seconds(text: string): number {
  const value = /^[\d.]+$/.test(text) ? Number(text) : (ms((text || '?') as ms.StringValue) ?? Number.NaN) / 1000;
  if (!(value > 0)) throw new InvalidArgumentError('Expected seconds, or a time such as 90s, 10m or 2h.');
  return value;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Adds a subcommand that can print JSON, with examples at the end of its help. */
export function command(parent: Command, usage: string, summary: string, examples: string[] = []): Command {
  const added = parent.command(usage).description(summary).option('--json', 'print one JSON document');
  return withExamples(added, examples);
}

export const withExamples = (added: Command, examples: string[]): Command =>
  examples.length > 0
    ? added.addHelpText('after', `\nExamples:\n${examples.map((line) => `  ${line}`).join('\n')}`)
    : added;

const POLICY_HELP: Record<PermissionPolicy, string> = {
  'deny-all': 'approve nothing, and ask nobody',
  'approve-reads': "approve reads in the task's directory, except .env files and keys",
  'approve-edits': 'also approve edits there, except to .git and agent settings (default)',
  'approve-all': 'approve everything',
};

const flagName = (policy: string) => policy.replace(/-(\w)/, (_, letter: string) => letter.toUpperCase());

export interface TurnFlags {
  timeout?: number;
  model?: string;
  mode?: string;
}

/** The options that limit what a turn may do. */
export function withPolicyFlags(added: Command): Command {
  for (const policy of PERMISSION_POLICIES) {
    const others = PERMISSION_POLICIES.filter((other) => other !== policy).map(flagName);
    added.addOption(new Option(`--${policy}`, POLICY_HELP[policy]).conflicts(others));
  }
  return added.option('--timeout <seconds>', 'stop the turn after this long, not counting waits for a person', seconds);
}

/** The options that set the terms of a turn. */
export function withTurnFlags(added: Command): Command {
  return withPolicyFlags(added)
    .option('--model <name>', 'one of the models that the agent offers')
    .option('--mode <name>', 'a session mode that the running node allows');
}

export function turnOptions(flags: TurnFlags): TurnFlags & { permissions?: PermissionPolicy } {
  const { timeout, model, mode } = flags;
  return { timeout, model, mode, permissions: PERMISSION_POLICIES.find((policy) => flagName(policy) in flags) };
}
