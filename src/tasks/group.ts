import { createHash } from 'node:crypto';
import { chunkText, textChunk } from '../acp/updates.ts';
import { type Problem, problemOf } from '../base/errors.ts';
import type { Journal } from './journal.ts';
import { until } from './reading.ts';
import { newRecord } from './record.ts';
import type { Ending, HostEvent, Placement, Turn } from './task.ts';
import type { Tasks } from './tasks.ts';

const RECHECK_MS = 500;

export interface TurnOutcome extends Ending {
  text: string;
}

export const childIdOf = (group: string, key: string): string =>
  createHash('sha256').update(`${group}/${key}`).digest('hex').slice(0, 16);

/** What a task has said so far in each of its turns. */
export function answersOf(journal: Journal, id: string): Map<string, string> {
  const answers = new Map<string, string>();
  let turn: string | undefined;
  for (let batch = journal.batch(id, 0); batch.events.length > 0; batch = journal.batch(id, batch.last)) {
    for (const event of batch.events) {
      if (event.type === 'begin') turn = event.turn;
      if (event.type === 'end' && event.turn === turn) turn = undefined;
      if (event.type === 'update' && turn)
        answers.set(turn, (answers.get(turn) ?? '') + (chunkText(event.update) ?? ''));
    }
  }
  return answers;
}

/**
 * A task that works by starting others, as its driver sees it. A child's id follows from its key, and
 * a turn's id is the driver's choice, so a driver that runs again after a restart repeats no work.
 */
export class Group<Plan> {
  readonly id: string;
  readonly tasks: Tasks;
  /** The group's own turn. Children's turns start as copies of it, and so share its terms and its tree. */
  readonly turn: Turn;
  /** Fires when the group is cancelled. Its children have then been told to stop. */
  readonly signal: AbortSignal;

  constructor(tasks: Tasks, id: string, turn: Turn, signal: AbortSignal) {
    this.tasks = tasks;
    this.id = id;
    this.turn = turn;
    this.signal = signal;
  }

  /** What the driver was started with, and has saved since. */
  get plan(): Plan {
    return this.tasks.journal.get(this.id).notes.plan as Plan;
  }

  /** When the group's `timeout` runs out. */
  get deadline(): number {
    return this.tasks.journal.get(this.id).task.createdAt + (this.turn.timeout ?? Number.POSITIVE_INFINITY) * 1000;
  }

  /** Stored in one transaction with whatever is recorded in the same step. */
  save(plan: Plan): void {
    this.tasks.journal.note(this.id, { plan });
  }

  record(event: HostEvent): void {
    this.tasks.journal.append(this.id, event);
  }

  say(text: string): void {
    this.record({ type: 'update', update: textChunk(text) });
  }

  childId(key: string): string {
    return childIdOf(this.id, key);
  }

  /** Starts the child or adds a turn to it, unless it has that turn. A refusal, given or met, becomes the turn's failure. */
  send(key: string, on: Placement, turn: Turn, refusal?: Problem): string {
    const { tasks } = this;
    const id = this.childId(key);
    const { caller: name, callerId, title } = tasks.journal.get(this.id).task;
    const by = { id: callerId, name };
    const known = tasks.journal.find(id);
    if (known && tasks.journal.hasTurn(id, turn.id)) return id;
    if (!known) this.record({ type: 'child', id });

    let error = this.signal.aborted ? { code: 'cancelled', message: 'Cancelled before it started.' } : refusal;
    try {
      if (!error && known) tasks.prompt(id, turn, by);
      else if (!error) tasks.start({ id, turn, by, on, parent: this.id });
    } catch (thrown) {
      error = problemOf(thrown);
    }
    if (!error) return id;
    if (!known)
      tasks.journal.create(newRecord({ id, kind: 'task', title, caller: name, callerId, parent: this.id, ...on }, {}));
    const [at, state] = [Date.now(), this.signal.aborted ? ('cancelled' as const) : ('failed' as const)];
    tasks.journal.append(id, { type: 'prompt', turn, by: name, at });
    tasks.journal.append(id, { type: 'end', turn: turn.id, at, state, error, untouched: true });
    return id;
  }

  /** Marks the group as accepted once these children need nothing more from this node to run. */
  async confirm(ids: string[]): Promise<void> {
    const { journal } = this.tasks;
    for (const id of ids) {
      await until(
        journal,
        id,
        () => journal.get(id).unreachable === true || journal.get(id).pending.every(({ accepted }) => accepted),
      );
    }
    if (journal.get(this.id).pending.some(({ accepted }) => !accepted))
      this.record({ type: 'accepted', turn: this.turn.id });
  }

  /**
   * Waits for a child's turn to end. A child whose node is unreachable is waited for until the deadline,
   * or until `giveUp` says so; it is then cancelled, which takes effect when the node returns.
   */
  async outcome(id: string, turn: string, giveUp: (silentMs: number) => boolean = () => false): Promise<TurnOutcome> {
    const { journal } = this.tasks;
    let [after, text, begun, silentMs] = [0, '', false, 0];
    for (;;) {
      const { events, last } = journal.batch(id, after);
      after = last;
      for (const event of events) {
        if (event.type === 'begin') begun = event.turn === turn;
        if (event.type === 'update' && begun) text += chunkText(event.update) ?? '';
        if (event.type === 'end' && event.turn === turn) return { ...event, text };
      }
      const { unreachable, task } = journal.get(id);
      if (unreachable && (this.signal.aborted || Date.now() >= this.deadline || giveUp(silentMs))) {
        this.tasks.cancel(id);
        const code = Date.now() >= this.deadline ? 'timeout' : 'unavailable';
        return { state: 'failed', text, error: { code, message: `${task.peer} is unreachable.` } };
      }
      // Counted in waits, not by the clock, so that time in which this machine slept is not held against a peer.
      silentMs = unreachable && events.length === 0 ? silentMs + RECHECK_MS : 0;
      if (events.length === 0) await this.#changed(id, unreachable);
    }
  }

  #changed(id: string, orSoon = false): Promise<void> {
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        unwatch();
        resolve();
      };
      const timer = orSoon ? setTimeout(done, RECHECK_MS) : undefined;
      const unwatch = this.tasks.journal.watch(id, done);
    });
  }
}

/** One kind of group. */
export interface GroupDriver<Plan, Details extends object = object> {
  /** Called again from the top after a restart. If the group is cancelled, it should return what there is. */
  run(group: Group<Plan>): Promise<Ending>;
  /** What `show` adds to the task, at any time. `withText` says whether children's answers are wanted. */
  details(tasks: Tasks, id: string, plan: Plan, withText: boolean): Details;
}
