import { type Command, InvalidArgumentError, Option } from 'commander';
import { AUDIT_ACTIONS } from '../../base/audit-actions.ts';
import { duration, grouped, money } from '../../base/figures.ts';
import { shortId } from '../../base/ids.ts';
import { connect, type Output } from '../../client/client.ts';
import { command, seconds, wholeNumber } from '../arguments.ts';
import { err, note, out, printTable, report } from '../output.ts';
import { exact, oneLine } from '../text.ts';

/** A time ago such as `7d`, or a local date such as `2026-03-01`. */
function moment(text: string): number {
  if (!/^\d{4}-/.test(text)) return Date.now() - seconds(text) * 1000;
  // Without a time, a date would be read as UTC.
  const time = Date.parse(/^[\d-]+$/.test(text) ? `${text}T00:00` : text);
  if (Number.isNaN(time)) throw new InvalidArgumentError('Expected a date such as 2026-03-01, or a time such as 7d.');
  return time;
}

const sinceOption = () =>
  new Option('--since <time>', 'only from this long ago (24h, 7d), or from a date').argParser(moment);

/** Sums are compared, so they keep their minutes. */
function timeSpent(ms: number): string {
  const whole = Math.round(ms / 1000);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  if (whole < 60) return duration(ms);
  return hours > 0 ? `${hours}h ${minutes}m` : `${minutes}m ${whole % 60}s`;
}

async function printUsage({ rows, total }: Output<'usage'>): Promise<void> {
  if (rows.length === 0) return note('No tasks to count.');
  const cells = ({ tasks, failed, ms, inputTokens, outputTokens, cost }: typeof total) => [
    grouped(tasks),
    grouped(failed),
    timeSpent(ms),
    ...[inputTokens, outputTokens].map((tokens) => (tokens > 0 ? grouped(Math.round(tokens)) : '-')),
    cost.map(money).join(' + ') || '-',
  ];
  await printTable(
    ['NODE', 'AGENT', 'TASKS', 'FAILED', 'TIME', 'TOKENS IN', 'TOKENS OUT', 'COST'],
    [
      ...rows.map((row) => [oneLine(row.peer, 64), oneLine(row.agent, 64), ...cells(row)]),
      ...(rows.length > 1 ? [['Total', '', ...cells(total)].map(out.bold)] : []),
    ],
  );
}

async function printAudit(entries: Output<'audit'>['entries']): Promise<void> {
  if (entries.length === 0) return note('Nothing to show.');
  await printTable(
    ['WHEN', 'WHO', 'DID', 'TASK', 'ON', 'WHAT'],
    entries.map(({ at, by, action, task = '', on = '', what }) => [
      new Date(at).toLocaleString('sv'),
      oneLine(by, 64),
      oneLine(action, 20),
      shortId(task),
      oneLine(on, 80),
      oneLine(exact(what), 2000),
    ]),
  );
}

function noteMissing(missing: string[]): void {
  if (missing.length > 0)
    note(err.yellow(oneLine(`No answer from ${missing.join(', ')}, so this may be incomplete.`, 2000)));
}

export function addReportCommands(program: Command): void {
  command(program, 'usage', 'sum tasks, time, tokens and cost by node and agent', ['acpmesh usage --mesh --since 7d'])
    .addOption(sinceOption())
    .option('--mesh', 'include the tasks that other members started')
    .action(async (flags) => {
      const usage = await (await connect()).usage(flags);
      await report(flags, usage, () => printUsage(usage));
      noteMissing(usage.missing);
    });

  command(program, 'audit', 'show who started, approved, invited and removed what', [
    'acpmesh audit --mesh --action approved --since 24h',
  ])
    .addOption(sinceOption())
    .option('--by <node>', "only what this node's user did")
    .addOption(new Option('--action <action>', 'only this').choices(AUDIT_ACTIONS))
    .option('--mesh', 'ask the online peers too')
    .option('-n, --limit <count>', 'how many', wholeNumber, 50)
    .action(async (flags) => {
      const { entries, missing } = await (await connect()).audit(flags);
      await report(flags, entries, () => printAudit(entries));
      noteMissing(missing);
    });
}
