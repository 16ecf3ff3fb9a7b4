import type { AgentRegistry } from '../agents/registry.ts';
import type { SessionListener } from '../agents/session.ts';
import type { Release } from '../agents/slots.ts';
import { poll } from '../base/async.ts';
import { MeshError, problemOf } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import type { PermissionPolicy } from '../base/policy.ts';
import type { Courier } from './courier.ts';
import type { Directories } from './directories.ts';
import type { CancelOptions, Finish, TaskHost } from './host.ts';
import type { Journal } from './journal.ts';
import { IdleSessions } from './sessions.ts';
import { siteFor } from './sites.ts';
import type { Answer, Ending } from './task.ts';
import { type TurnContext, TurnRun, withChanges } from './turn-run.ts';

export const CANCELLED: Ending = { state: 'cancelled', stopReason: 'cancelled' };

interface Parts {
  journal: Journal;
  agents: AgentRegistry;
  directories: Directories;
  courier: Courier;
  owner: string;
  finish: Finish;
  nodeName(): string;
  cap(): PermissionPolicy;
}

/** Runs tasks on this machine's agents. A task's turns run one at a time, in order. */
export class LocalHost implements TaskHost {
  readonly #parts: Parts;
  readonly #context: TurnContext;
  readonly #runs = new Map<string, TurnRun>();
  readonly #releaseAfter = new Set<string>();
  readonly #discarding = new Map<string, Promise<void>>();
  /** Tasks whose changes are being recorded after a crash. */
  readonly #recovering = new Set<string>();
  #stopping = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    const sessions = new IdleSessions((id) => parts.directories.vacate(id));
    this.#context = { ...parts, sessions, listener: (id) => this.#listener(id) };
  }

  /** `slot` is one that was taken when the task was admitted. */
  advance(id: string, slot?: Release): void {
    const { journal, agents } = this.#parts;
    const { pending, task } = journal.get(id);
    for (const turn of pending) if (!turn.accepted) journal.append(id, { type: 'accepted', turn: turn.id });
    const [next] = pending;
    if (!next || this.#runs.has(id) || this.#recovering.has(id) || this.#stopping) {
      slot?.();
      return;
    }
    try {
      const run = new TurnRun(this.#context, id, agents.get(task.agent), journal.turn(id, next.id));
      this.#runs.set(id, run);
      void run.run(slot).then((ending) => this.#ended(id, next.id, ending));
    } catch (error) {
      slot?.();
      this.#ended(id, next.id, { state: 'failed', error: problemOf(error), untouched: true });
    }
  }

  /** After a restart: a turn that had begun may have had effects, so it is never run again. */
  async recover(id: string): Promise<void> {
    const { journal } = this.#parts;
    const [first, ...queued] = journal.get(id).pending;
    if (!first?.begun) return this.advance(id);
    this.#recovering.add(id);
    const site = siteFor(this.#context, id, journal.turn(id, first.id));
    await site.wait?.(new AbortController().signal);
    const ending = await withChanges(site, this.#interrupted(id));
    site.leave(false);
    this.#recovering.delete(id);
    this.#finish(id, first.id, ending);
    this.#endAll(
      id,
      this.#interrupted(id),
      queued.map((turn) => turn.id),
    );
    this.advance(id);
  }

  async answer(id: string, answer: Answer, by: string): Promise<void> {
    if (this.#runs.get(id)?.approvals?.answer(answer, by)) return;
    throw new MeshError('conflict', `Task ${shortId(id)} has no such open permission request.`);
  }

  cancel(id: string, { turns, keep, ending = CANCELLED }: CancelOptions): void {
    this.#endAll(id, ending, turns, keep);
  }

  release(id: string): void {
    if (this.#runs.has(id)) this.#releaseAfter.add(id);
    else void this.#context.sessions.close(id);
  }

  /** Stops the task's processes and removes its directory. */
  discard(id: string): Promise<void> {
    const { sessions, directories } = this.#context;
    const discarding =
      this.#discarding.get(id) ??
      sessions
        .close(id)
        .then(() => directories.remove(id))
        .finally(() => this.#discarding.delete(id));
    this.#discarding.set(id, discarding);
    return discarding;
  }

  /** Deletes the caches and checkouts that nothing has used since `time`. */
  async expire(time: number): Promise<void> {
    const { directories, sessions } = this.#context;
    directories.dropUnclaimed();
    await directories.checkouts.expire(time, (holder) => sessions.tenancy(holder));
  }

  runOf(id: string): TurnRun | undefined {
    return this.#runs.get(id);
  }

  /** How many tasks here are in this state. */
  count(state: 'running' | 'waiting'): number {
    return [...this.#runs.keys()].filter((id) => this.#parts.journal.get(id).task.state === state).length;
  }

  /** Lets running turns finish until `done`, then interrupts them. Tasks that never began wait for the next start. */
  async stop(done: () => boolean): Promise<void> {
    this.#stopping = true;
    const begun = (id: string) => this.#parts.journal.get(id).pending[0]?.begun;
    for (const [id, run] of this.#runs) {
      if (begun(id)) continue;
      this.#runs.delete(id);
      run.stop(CANCELLED);
    }
    await poll(Number.POSITIVE_INFINITY, done);
    for (const id of this.#runs.keys()) this.#endAll(id, this.#interrupted(id));
    await poll(15_000, () => this.#runs.size === 0);
    await this.#context.sessions.closeAll();
  }

  #ended(id: string, turn: string, ending: Ending): void {
    const ran = this.#runs.delete(id);
    if (this.#stopping && !ran) return;
    this.#finish(id, turn, ending);
    if (this.#releaseAfter.delete(id)) this.release(id);
    // A task that was moved elsewhere is no longer this host's.
    if (this.#parts.journal.find(id)?.pending[0]?.accepted) this.advance(id);
  }

  #endAll(id: string, ending: Ending, only?: string[], keep?: boolean): void {
    const run = this.#runs.get(id);
    for (const turn of [...this.#parts.journal.get(id).pending]) {
      if (only && !only.includes(turn.id)) continue;
      if (turn.id === run?.turn.id) run.stop(ending, keep);
      else if (!turn.begun) this.#finish(id, turn.id, ending);
    }
  }

  #finish(id: string, turn: string, ending: Ending): void {
    this.#parts.finish(id, { type: 'end', turn, at: Date.now(), ...ending });
  }

  #interrupted(id: string): Ending {
    const message = `${this.#parts.nodeName()} stopped while the task ran. Continue with: acpmesh send ${shortId(id)} "..."`;
    return { state: 'interrupted', error: { code: 'interrupted', message } };
  }

  /** A session outlives its turns, and an agent may speak between them. */
  #listener(id: string): SessionListener {
    const { journal } = this.#parts;
    return {
      update: (update, size) => {
        const run = this.#runs.get(id);
        if (run) run.update(update, size);
        else if (journal.find(id) && !journal.failure) journal.append(id, { type: 'update', update });
      },
      permission: async (request, signal) => this.#runs.get(id)?.permission(request, signal),
      question: async (question, signal) => this.#runs.get(id)?.question(question, signal),
      active: () => this.#runs.get(id)?.active(),
      broken: (error) => this.#runs.get(id)?.broken(error),
    };
  }
}
