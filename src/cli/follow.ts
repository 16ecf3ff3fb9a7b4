import { within } from '../base/async.ts';
import { shortId } from '../base/ids.ts';
import type { Client, Output } from '../client/client.ts';
import { OwnTurn } from '../client/own-turn.ts';
import type { TaskEvent } from '../tasks/task.ts';
import { hasTerminal } from './ask.ts';
import { EXIT, exitCodeOfTask } from './exit-codes.ts';
import { err, type Format, note, print, printJson } from './output.ts';
import { Questions } from './questions.ts';
import { Screen } from './screen.ts';
import { diffstat, isEnded, reviewHint, summaryLine, whereOf } from './task-text.ts';
import { plain, toJson } from './text.ts';
import { Transcript } from './transcript.ts';

/** How long past its limit a silent node gets to report the timeout itself. */
const UNREACHABLE_GRACE_MS = 2000;
const CANCEL_WAIT_MS = 8000;
const LAST_EVENTS_MS = 200;

export interface FollowFlags extends Format {
  ndjson?: boolean;
  detach?: boolean;
  timeout?: number;
}

export interface Following {
  id: string;
  after: number;
  /** The turn that this command started: Ctrl-C cancels it. Without one, Ctrl-C only stops watching. */
  turn?: string;
  prompts?: boolean;
  /** Shows only the answer, at the end. */
  quiet?: boolean;
  /** Added to the task in JSON output. */
  extra?: object;
}

type Shown = Output<'show'>;

const isMachine = (flags: FollowFlags) => Boolean(flags.json || flags.ndjson);

function conclude(task: Shown, flags: FollowFlags): void {
  if (flags.ndjson) print(toJson({ type: 'result', task }));
  else if (flags.json) printJson(task);
  else {
    if (task.error) note(err.red(plain(task.error.message)));
    if (task.changes?.files) note(diffstat(err, task.changes));
    note(summaryLine(err, task));
    if (task.changes?.files) note(err.dim(reviewHint(task)));
  }
}

/** Why this machine must stay awake for the task to go on, if it must. */
function dependenceOf(task: Shown): string | undefined {
  if (isEnded(task)) return undefined;
  if (task.kind === 'debate') return 'This node leads the debate, which pauses while it is off.';
  if (task.peer === undefined)
    return 'No agent is free, so the task is still waiting on this machine. Keep it up until the task starts.';
  const silent = [task, ...(task.results ?? [])].find(({ state }) => state === 'unreachable');
  return silent && `${whereOf(silent)} has not confirmed it. Keep this node up until it has.`;
}

/** Returns once the running node has the turn, so that the lid can be closed, or once it is clear that it has not. */
async function detach(client: Client, { id, after, turn, extra }: Following, flags: FollowFlags): Promise<number> {
  const settles = (event: TaskEvent) =>
    event.type === 'link' ||
    event.type === 'pooled' ||
    ((event.type === 'accepted' || event.type === 'end') && event.turn === turn);
  let task = await client.show({ id });
  if (task.state !== 'unreachable') {
    for await (const event of client.watch({ id, after })) {
      if (event.type === 'notice' && !isMachine(flags)) note(err.dim(plain(event.message)));
      if (settles(event)) break;
    }
    task = await client.show({ id });
  }
  const refused = isEnded(task) && task.state !== 'completed';
  const caveat = refused ? undefined : dependenceOf(task);
  if (isMachine(flags) || refused) conclude({ ...task, ...extra }, flags);
  else {
    print(id);
    const accepted = caveat || task.kind !== 'task' ? '' : `Accepted by ${whereOf(task)}. `;
    note(err.dim(`${accepted}Follow it with: acpmesh attach ${shortId(id)}`));
  }
  if (caveat) note(err.yellow(caveat));
  return refused ? exitCodeOfTask(task) : EXIT.ok;
}

/** Shows a task until it ends, and returns the exit code. */
export async function follow(client: Client, following: Following, flags: FollowFlags): Promise<number> {
  if (flags.detach) return detach(client, following, flags);
  const { id, turn, prompts, quiet } = following;
  const screen = new Screen();
  const view = quiet || flags.ndjson ? undefined : new Transcript(screen, { answer: !flags.json, prompts });
  const questions = new Questions(client, screen, hasTerminal() && !quiet);
  const leave = new AbortController();
  let exitCode: number | undefined;
  const giveUp = async (code: number) => {
    if (exitCode !== undefined) process.exit(exitCode);
    exitCode = code;
    questions.close();
    if (turn) await within(CANCEL_WAIT_MS, client.cancel({ id, turn })).catch(() => undefined);
    // The last events are on their way, unless the node that has the task is unreachable.
    setTimeout(() => leave.abort(), turn ? LAST_EVENTS_MS : 0);
  };
  process.on('SIGINT', () => void giveUp(EXIT.interrupted));
  if (flags.timeout) void watchDeadline(client, following, flags.timeout, () => giveUp(EXIT.timeout));
  await screen.start();
  if (!turn) questions.check(id);

  const own = new OwnTurn(turn);
  let isGroup = false;
  try {
    for await (const event of client.watch(following, { signal: leave.signal })) {
      if (flags.ndjson) print(toJson(event));
      questions.event(id, event);
      if (own.concerns(event)) view?.event(event);
      if (view && event.type === 'child' && !isGroup)
        (await import('./group-view.ts')).showChildren(client, id, screen);
      isGroup ||= event.type === 'child';
      if (own.ended) break;
      if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once('drain', resolve));
    }
  } catch (error) {
    if (!leave.signal.aborted) throw error;
  } finally {
    questions.close();
    screen.stop();
  }

  const shown = own.result(
    await client.show({ id, text: (isGroup || !own.ended) && (isMachine(flags) || Boolean(quiet)) }),
  );
  if (quiet && !isMachine(flags) && shown.text !== '') print(plain(shown.text).replace(/\n$/, ''));
  if (shown.outcome && !isMachine(flags)) note((await import('./debate-report.ts')).closingReport(shown));
  conclude({ ...shown, ...following.extra }, flags);
  if (!isEnded(shown) && !isMachine(flags)) {
    note(
      err.dim(
        turn
          ? 'It will be cancelled when its node is back.'
          : `It goes on. Follow it with: acpmesh attach ${shortId(id)}`,
      ),
    );
  }
  return exitCode ?? exitCodeOfTask(shown);
}

/** The running node enforces a turn's limit. This covers a wait, and a node that cannot be heard. */
async function watchDeadline(
  client: Client,
  { id, turn }: Following,
  seconds: number,
  expire: () => unknown,
): Promise<void> {
  const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  await sleep(seconds * 1000);
  while (turn) {
    await sleep(UNREACHABLE_GRACE_MS);
    const task = await client.show({ id, text: false }).catch(() => undefined);
    if (task?.state === 'unreachable') break;
  }
  expire();
}
