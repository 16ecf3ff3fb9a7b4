import { promptText } from '../acp/updates.ts';
import type { AgentRegistry } from '../agents/registry.ts';
import type { Database } from '../base/database.ts';
import { MeshError, type Problem, problemOf } from '../base/errors.ts';
import type { CancelOptions, Router } from '../tasks/host.ts';
import { CANCELLED } from '../tasks/local-host.ts';
import { placementOf } from '../tasks/targets.ts';
import type { End, Ending, Placement } from '../tasks/task.ts';
import type { Tasks } from '../tasks/tasks.ts';
import { Abandoned } from './abandoned.ts';
import { Capacity } from './capacity.ts';
import { Chooser, noneEligible } from './chooser.ts';
import { type Candidate, exclusionOf, isUnseen, keyOf } from './eligibility.ts';
import { type Lane, Lanes, type Waiting } from './lanes.ts';
import { type Dispatch, dispatchOf, nextAttempt } from './retrying.ts';
import type { Route, Verdict } from './route.ts';

const TICK_MS = 200;
const MAX_WAITING = 10_000;
/** A link that is only being made again, as after a sleep, is back well within this. */
const UNREACHABLE_MS = 10_000;

/** Holds tasks that have no place, in order, and sends each where its policy says the moment there is room. */
export class Dispatcher implements Router {
  readonly #tasks: Tasks;
  readonly #capacity: Capacity;
  readonly #chooser: Chooser;
  readonly #abandoned: Abandoned;
  readonly #lanes = new Lanes();
  /** Placed tasks that may be retried elsewhere, with the time when their node went silent. */
  readonly #silent = new Map<string, number>();
  /** Tasks whose last attempt on this node is still being cleared away. */
  readonly #clearing = new Set<string>();
  #due = false;
  #ticker?: NodeJS.Timeout;

  constructor(tasks: Tasks, agents: AgentRegistry, db: Database) {
    this.#tasks = tasks;
    this.#capacity = new Capacity(tasks.mesh, agents, () => this.#schedule());
    this.#chooser = new Chooser(db);
    this.#abandoned = new Abandoned(db, tasks.mesh);
    tasks.mesh.on('changed', () => this.#lanes.size > 0 && this.#schedule());
    for (const { task, unreachable } of tasks.open()) if (unreachable) this.#watchSilence(task.id);
    tasks.journal.on('stored', ({ task, unreachable }) => unreachable && this.#watchSilence(task.id));
  }

  explain(route: Route, prompt: string): Verdict[] {
    return this.#chooser.explain(route, prompt, this.#capacity.candidates());
  }

  /** Throws, with every agent's reason, unless one could take a new task on this route now or after a wait for a slot. */
  async check(route: Route): Promise<void> {
    if (this.#lanes.size >= MAX_WAITING)
      throw new MeshError('queue_full', `${MAX_WAITING} tasks are already waiting on this node.`);
    const hasAny = () => this.#capacity.candidates().some((candidate) => !exclusionOf(candidate, route));
    if (hasAny()) return;
    const { mesh } = this.#tasks;
    await Promise.all(mesh.nodes().map(({ id, online, enabled }) => !online && enabled && mesh.reach(id)));
    if (!hasAny()) throw noneEligible(route, this.#capacity.candidates());
  }

  /** The policy's choice, among the busy agents if none is free. For work that cannot wait here for a slot. */
  pick(route: Route, prompt: string): Placement {
    const all = this.#capacity.candidates();
    const eligible = all.filter((candidate) => !exclusionOf(candidate, route));
    const choose = (among: Candidate[]) => this.#chooser.choose(route, prompt, all, among, Number.POSITIVE_INFINITY);
    const chosen = choose(eligible) ?? choose(eligible.map((candidate) => ({ ...candidate, free: true })));
    if (!chosen) throw noneEligible(route, all);
    return placementOf(chosen);
  }

  advance(id: string): void {
    const record = this.#tasks.journal.get(id);
    const [first] = record.pending;
    const dispatch = dispatchOf(record);
    if (!first || !dispatch || this.#lanes.has(id) || this.#clearing.has(id) || record.task.peerId !== undefined)
      return;
    if (dispatch.pinned) this.#place(id, dispatch.pinned);
    if (!dispatch.route) return;
    const { prompt, timeout = Number.POSITIVE_INFINITY } = this.#tasks.journal.turn(id, first.id);
    const since = record.task.turns === record.pending.length ? record.task.createdAt : Date.now();
    this.#lanes.add(dispatch.route, dispatch.refusedBy, {
      id,
      since,
      deadline: since + timeout * 1000,
      prompt: promptText(prompt),
    });
    this.#schedule();
  }

  retake(id: string, end: End): boolean {
    const record = this.#tasks.journal.get(id);
    if (!record.notes.plan || record.pending[0]?.id !== end.turn) return false;
    this.#capacity.leave(id, end.error?.code === 'busy');
    const next = nextAttempt(record, end);
    if (!next || !end.error || (end.error.code !== 'busy' && !this.#hasRoom(next))) return false;
    this.#retry(id, next, end.error);
    return true;
  }

  async answer(): Promise<void> {
    throw new MeshError('conflict', 'The task has not started, so it has no open permission request.');
  }

  cancel(id: string, { turns }: CancelOptions): void {
    this.#end(id, CANCELLED, turns);
  }

  release(): void {}

  #hasRoom({ route, refusedBy }: Dispatch, besides?: string): boolean {
    const fits = (one: Candidate) =>
      route && !exclusionOf(one, route) && !refusedBy.includes(one.key) && one.key !== besides;
    return !route || this.#capacity.candidates().some(fits);
  }

  #retry(id: string, next: Dispatch, error: Problem): void {
    const { journal, mesh } = this.#tasks;
    const { peerId = '', attempts } = journal.get(id).task;
    if (error.code !== 'busy' && !mesh.isSelf(peerId)) this.#abandoned.add({ peerId, id, attempt: attempts.length });
    journal.note(id, { plan: next });
    this.#clearing.add(id);
    void this.#tasks.unplace(id, error).finally(() => {
      this.#clearing.delete(id);
      this.advance(id);
    });
  }

  #schedule(): void {
    // A microtask, so that a new task and its placement are stored in one transaction.
    if (!this.#due) queueMicrotask(() => this.#dispatch());
    this.#due = true;
  }

  #dispatch(): void {
    this.#due = false;
    const all = this.#capacity.candidates();
    const now = Date.now();
    const eligible = new Map([...this.#lanes.all()].map((lane) => [lane, this.#eligibleFor(lane, all)]));
    const hasFree = (lane: Lane) => eligible.get(lane)?.some(({ free }) => free) ?? false;
    for (const [lane, { id, prompt, since }] of this.#lanes.oldestFirst(hasFree)) {
      const chosen = this.#chooser.choose(lane.route, prompt, all, eligible.get(lane) ?? [], now - since);
      if (!chosen) continue;
      this.#lanes.delete(id);
      this.#capacity.take(chosen, id);
      this.#tasks.journal.note(id, { waited: (now - since) / 1000 });
      this.#place(id, placementOf(chosen));
    }
    const wanted = [...this.#lanes.all()].flatMap((lane) => eligible.get(lane)?.filter(({ free }) => !free) ?? []);
    this.#capacity.reserve(all, new Set(wanted));
    if (this.#lanes.size > 0) this.#keepTicking();
  }

  /** Tasks that nothing can take without a person's help are failed, and the rest keep waiting. */
  #eligibleFor({ route, refusedBy, waiting }: Lane, all: Candidate[]): Candidate[] {
    const untried = all.filter(({ key }) => !refusedBy.includes(key));
    const eligible = untried.filter((candidate) => !exclusionOf(candidate, route));
    const mayCome = () =>
      untried.some((candidate) => exclusionOf(candidate, route)?.passing) || this.#tasks.mesh.nodes().some(isUnseen);
    if (eligible.length === 0 && !mayCome()) {
      const error = problemOf(noneEligible(route, all));
      for (const { id } of [...waiting]) this.#end(id, { state: 'failed', error, untouched: true });
    }
    return eligible;
  }

  #place(id: string, on: Placement): void {
    const { journal } = this.#tasks;
    try {
      this.#tasks.place(id, on);
    } catch (thrown) {
      journal.append(id, { type: 'placed', on });
      const ending: Ending = { state: 'failed', error: problemOf(thrown), untouched: true };
      const turn = journal.get(id).pending[0]?.id ?? '';
      if (!this.retake(id, { type: 'end', turn, at: Date.now(), ...ending })) this.#end(id, ending);
    }
  }

  #end(id: string, ending: Ending, only?: string[]): void {
    const { journal } = this.#tasks;
    for (const { id: turn } of [...journal.get(id).pending]) {
      if (only?.includes(turn) ?? true) journal.append(id, { type: 'end', turn, at: Date.now(), ...ending });
    }
    this.#lanes.delete(id);
    this.advance(id);
    this.#schedule();
  }

  #watchSilence(id: string): void {
    const dispatch = dispatchOf(this.#tasks.journal.get(id));
    if (!dispatch?.route || dispatch.retries === 0 || this.#silent.has(id)) return;
    this.#silent.set(id, Date.now());
    this.#keepTicking();
  }

  #keepTicking(): void {
    this.#ticker ??= setInterval(() => {
      const now = Date.now();
      for (const { waiting } of [...this.#lanes.all()]) for (const task of [...waiting]) this.#age(task, now);
      for (const [id, since] of this.#silent) this.#retrySilent(id, now - since);
      this.#schedule();
      if (this.#lanes.size > 0 || this.#silent.size > 0) return;
      clearInterval(this.#ticker);
      this.#ticker = undefined;
    }, TICK_MS);
  }

  #age(task: Waiting, now: number): void {
    if (now >= task.deadline) {
      this.#end(task.id, {
        state: 'failed',
        error: { code: 'timeout', message: 'No agent came free within the time limit.' },
      });
    } else if (!task.announced && now - task.since >= TICK_MS) {
      task.announced = true;
      this.#tasks.journal.append(task.id, { type: 'pooled' });
    }
  }

  #retrySilent(id: string, silentMs: number): void {
    const record = this.#tasks.journal.find(id);
    const error = { code: 'unavailable', message: `${record?.task.peer} is unreachable, so what it did is unknown.` };
    const next = record?.unreachable ? nextAttempt(record, { state: 'interrupted', error }) : undefined;
    if (next && (silentMs < UNREACHABLE_MS || !this.#hasRoom(next, keyOf(record?.task.peerId, record?.task.agent))))
      return;
    this.#silent.delete(id);
    if (!next) return;
    this.#capacity.leave(id);
    this.#retry(id, next, error);
  }
}
