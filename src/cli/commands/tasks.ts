import { type Command, Option } from 'commander';
import { ago, count, usageText } from '../../base/figures.ts';
import { shortId } from '../../base/ids.ts';
import { connect, type Output } from '../../client/client.ts';
import { checkText } from '../../workspace/check-text.ts';
import { command, seconds, wholeNumber } from '../arguments.ts';
import { answerHint, describeRequest } from '../ask.ts';
import { type FollowFlags, follow } from '../follow.ts';
import { err, type Format, note, out, paintState, print, printTable, report } from '../output.ts';
import { diffstat, isEnded, summaryLine, whereOf } from '../task-text.ts';
import { oneLine, plain } from '../text.ts';

export const ndjsonOption = (): Option =>
  new Option('--ndjson', 'stream events, one JSON object a line').conflicts('json');

/** A debate is one turn, and its agents' are what it spent. */
const turnsOf = ({ turns, rounds }: Output<'show'>) =>
  rounds?.flatMap((round) => [...round.turns, round.moderator]).reduce((sum, one) => sum + (one?.asked ?? 0), 0) ??
  turns;

function treeLines(tree: NonNullable<Output<'show'>['tree']>): string[] {
  const goesOn = (level: number, after: number) =>
    tree.slice(after + 1).find((one) => one.level <= level)?.level === level;
  return tree.map((one, i) => {
    const trunks = Array.from({ length: one.level - 1 }, (_, above) => (goesOn(above + 1, i) ? '│  ' : '   '));
    const branch = out.dim(`${trunks.join('')}${goesOn(one.level, i) ? '├─' : '└─'}`);
    return `${branch} ${shortId(one.id)} ${paintState(out, one.state)} ${whereOf(one)}: ${oneLine(one.title, 40)}`;
  });
}

async function printTask(task: Output<'show'>): Promise<void> {
  const facts = [
    ['Task', task.id],
    ['Prompt', oneLine(task.title)],
    ['State', paintState(out, task.state)],
    ['On', whereOf(task)],
    ['From', `${oneLine(task.caller)}, ${ago(task.createdAt)}`],
    ['Spent', [count(turnsOf(task), 'turn'), usageText(task.usage)].filter(Boolean).join(', ')],
    ...(task.results ?? []).map((child) => ['Asked', summaryLine(out, child)]),
    ...(task.rounds ? (await import('../debate-report.ts')).debateFacts(task) : []),
    ...treeLines(task.tree ?? []).map((line) => ['Delegated', line]),
    ...task.attempts.map((attempt) => ['Tried', `${whereOf(attempt)}: ${oneLine(attempt.error.message)}`]),
  ];
  print((await import('../facts.ts')).factLines(out, facts, process.stdout.columns));
  if (task.text !== '') print(`\n${plain(task.text).trimEnd()}`);
  if (task.empty) print(out.dim('\nThe answer is empty.'));
  if (task.changes?.files) print(`\n${diffstat(out, task.changes)}`);
  if (task.check) print(`\n${plain(checkText(task.check))}`);
  if (task.error) print(`\n${out.red(plain(task.error.message))}`);
  for (const request of task.requests)
    print(
      `\n${out.yellow(`Waiting for ${request.question ? 'an answer' : 'approval'}:`)} ${request.from ? `${oneLine(request.from)}: ` : ''}${describeRequest(request)}`,
    );
  if (task.requests[0]) note(`\n${answerHint(task.id, task.requests[0])}`);
}

export function addTaskCommands(program: Command): void {
  command(program, 'tasks', 'list tasks, newest first', ['acpmesh tasks --open', 'acpmesh tasks --mesh --search flaky'])
    .option('--open', 'only those that have not ended')
    .option('--mesh', 'include those that other members started')
    .option('--children', 'include the children of other tasks')
    .option('--search <text>', 'only those with this in their id, prompt or target')
    .option('-n, --limit <count>', 'how many', wholeNumber, 50)
    .option('--before <id>', 'only those older than this task')
    .action(async (flags) => {
      const { tasks } = await (await connect()).tasks({ ...flags, text: Boolean(flags.json) });
      await report(flags, tasks, () => {
        if (tasks.length === 0) return note('No tasks. Start one with: acpmesh delegate "..."');
        const rows = tasks.map((task) => [
          shortId(task.id),
          paintState(out, task.state),
          whereOf(task),
          ago(task.createdAt),
          oneLine(task.title),
        ]);
        return printTable(['ID', 'STATE', 'ON', 'STARTED', 'PROMPT'], rows);
      });
    });

  command(program, 'show <id>', 'show a task and its answer so far', [
    'acpmesh show 1a2b',
    'acpmesh show 1a2b --markdown',
  ])
    .addOption(new Option('--markdown', "print a debate's transcript, to paste into a pull request").conflicts('json'))
    .action(async (id, flags) => {
      const task = await (await connect()).show({ id });
      if (flags.markdown) print((await import('../debate-markdown.ts')).debateMarkdown(task));
      else await report(flags, task, () => printTask(task));
    });

  command(program, 'attach <id>', 'replay the latest turn and follow it; Ctrl-C only detaches', [
    'acpmesh attach 1a2b --all',
  ])
    .addOption(ndjsonOption())
    .option('--all', 'replay every turn, with its prompt')
    .action(async (prefix: string, flags: FollowFlags & { all?: boolean }) => {
      const client = await connect();
      const { id, answerAfter } = await client.show({ id: prefix, text: false });
      process.exitCode = await follow(
        client,
        { id, after: flags.all ? 0 : Math.max(0, answerAfter - 1), prompts: flags.all },
        flags,
      );
    });

  command(program, 'wait <id>', 'wait for a task to end, and print its answer', ['acpmesh wait 1a2b --timeout 10m'])
    .addOption(ndjsonOption())
    .option('--timeout <seconds>', 'stop waiting after this long; the task goes on', seconds)
    .action(async (prefix: string, flags: FollowFlags) => {
      const client = await connect();
      const { id, last } = await client.show({ id: prefix, text: false });
      process.exitCode = await follow(client, { id, after: last, quiet: true }, flags);
    });

  command(program, 'cancel <id>', 'stop a task, and everything that it started').action(async (id, flags) => {
    const task = await (await connect()).cancel({ id });
    await report(flags, task, () => {
      note(summaryLine(err, task));
      if (!isEnded(task)) note('It will be cancelled as soon as its node can be told.');
      else if (task.state !== 'cancelled') note('It had already ended.');
    });
  });

  for (const [name, allow] of [
    ['approve', true],
    ['deny', false],
  ] as const) {
    command(program, `${name} <id>`, `${name} a task's open permission request`)
      .option('--request <id>', 'answer only this request (default: the oldest)')
      .action(async (id: string, flags: Format & { request?: string }) => {
        const client = await connect();
        const { requests } = await client.show({ id, text: false });
        const request = requests.find((open) => open.id === (flags.request ?? open.id));
        const task = await client.answer({ id, allow, request: flags.request ?? request?.id });
        await report(flags, task, () =>
          note(`${allow ? 'Approved' : 'Denied'}${request ? `: ${describeRequest(request)}` : '.'}`),
        );
      });
  }
}
