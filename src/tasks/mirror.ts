import type { RpcPeer } from '../acp/rpc-peer.ts';
import { codeOf, MeshError, type Problem, problemOf } from '../base/errors.ts';
import { validate } from '../base/validate.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Courier } from './courier.ts';
import type { Finish } from './host.ts';
import type { Journal } from './journal.ts';
import { CANCELLED } from './local-host.ts';
import type { TaskRecord } from './record.ts';
import { isOpen } from './state.ts';
import { Batch, type Ending, type Turn } from './task.ts';
import { Cancelled, HostBatch, type Submit, Submitted } from './wire.ts';

export interface MirrorParts {
  journal: Journal;
  mesh: Mesh;
  courier: Courier;
  finish: Finish;
}

const RETRY_MS = 1000;

/** Answers that say nothing of whether the peer has the turn. */
const INCONCLUSIVE = ['disconnected', 'internal'];

/** What a node that both started and ran a task noted of its own part. */
const ROUTING = ['placed', 'pooled', 'transfer', 'link'];

/**
 * Keeps one remote task in step: sends the turns and cancels that the peer has not confirmed, and
 * copies its events. Every call is safe to repeat, so a new link simply starts over from the journal.
 */
export class Mirror {
  readonly peerId: string;
  readonly #parts: MirrorParts;
  readonly #id: string;
  readonly #done: () => void;
  /** Turns that the peer has confirmed, though the event that says so may not be copied yet. */
  readonly #sent = new Set<string>();
  #sending = false;
  #reading = false;
  #catchingUp = 0;
  #stopped = false;
  #keep?: boolean;
  #upload?: { turn: string; abort: AbortController };

  constructor(parts: MirrorParts, id: string, done: () => void) {
    this.#parts = parts;
    this.#id = id;
    this.#done = done;
    this.peerId = this.#record.task.peerId ?? '';
  }

  get #record(): TaskRecord {
    return this.#parts.journal.get(this.#id);
  }

  sync(): void {
    if (this.#stopped) return;
    const { journal, mesh } = this.#parts;
    const record = this.#record;
    const rpc = mesh.link(this.peerId)?.rpc;
    if (isOpen(record) && !mesh.isPeer(this.peerId)) {
      const message = `${record.task.peer} is no longer in the mesh.`;
      this.#endWhere(() => true, { ...CANCELLED, error: { code: 'peer_removed', message } });
    }
    if (!isOpen(record)) {
      if (!this.#sending && this.#catchingUp === 0) this.stop();
      return;
    }
    if (Boolean(record.unreachable) === Boolean(rpc)) journal.append(this.#id, { type: 'link', up: Boolean(rpc) });
    if (!rpc || this.#sending) return;

    const unsent = record.pending.find(({ id, accepted }) => !accepted && !this.#sent.has(id));
    if (record.notes.cancel) void this.#send(rpc, this.#sendCancel(rpc, record.notes.cancel));
    else if (unsent) void this.#send(rpc, this.#submit(rpc, unsent.id));
    else if (!this.#reading) void this.#follow(rpc);
  }

  cancel(keep: boolean | undefined): void {
    this.#keep = keep;
    if (this.#record.notes.cancel?.includes(this.#upload?.turn ?? '')) this.#upload?.abort.abort();
    this.sync();
  }

  /** Copies what the peer has now, such as a follow-up that another member sent. */
  async catchUp(): Promise<'gone' | undefined> {
    const rpc = this.#parts.mesh.link(this.peerId)?.rpc;
    this.#catchingUp += 1;
    try {
      for (let more = true; rpc && more && !this.#stopped; ) {
        const batch = await this.#read(rpc, false);
        more = !batch.done && batch.events.length > 0;
      }
      return undefined;
    } catch (error) {
      // The copy stays as it is. If the task is open, following it will meet the same error.
      return codeOf(error) === 'not_found' ? 'gone' : undefined;
    } finally {
      this.#catchingUp -= 1;
      this.sync();
    }
  }

  stop(): void {
    if (!this.#stopped) this.#done();
    this.#stopped = true;
    this.#upload?.abort.abort();
  }

  async #send(rpc: RpcPeer, work: Promise<void>): Promise<void> {
    this.#sending = true;
    await work.catch(() => this.#pause(rpc));
    this.#sending = false;
    this.sync();
  }

  async #submit(rpc: RpcPeer, turnId: string): Promise<void> {
    const { journal } = this.#parts;
    // The choice of peer is on disk before the peer hears of it.
    await journal.stored();
    const { task, notes, pending } = this.#record;
    if (this.#stopped || !pending.some(({ id }) => id === turnId)) return;
    const start = { agent: task.agent, attempt: task.attempts.length, routed: notes.routed };
    const after = notes.cursor ?? 0;
    const request: Submit = {
      id: this.#id,
      turn: journal.turn(this.#id, turnId),
      start: after ? undefined : start,
      after,
    };
    let answer: unknown;
    try {
      if (request.turn.tree && notes.delivered !== turnId) await this.#deliver(request.turn);
      answer = await rpc.call('host/submit', request);
    } catch (error) {
      if (this.#record.notes.cancel?.includes(turnId) && rpc.open) return;
      if (!(error instanceof MeshError) || INCONCLUSIVE.includes(error.code)) throw error;
      this.#endWhere((id) => id === turnId, { state: 'failed', error: problemOf(error), untouched: true });
      return;
    }
    this.#sent.add(turnId);
    const { agent, ...batch } = validate(Submitted, answer, `answer from ${task.peer}`);
    if (task.agent === undefined && !this.#stopped) {
      journal.append(this.#id, { type: 'placed', on: { peerId: this.peerId, peer: task.peer ?? '', agent } });
    }
    await this.#collect(batch);
    this.#copy(batch, after);
  }

  /** Noted before the turn is sent, so that a failure here always means that the turn has never been. */
  async #deliver(turn: Turn): Promise<void> {
    const { journal, courier } = this.#parts;
    const abort = new AbortController();
    this.#upload = { turn: turn.id, abort };
    await courier.deliver(this.#id, turn, abort.signal);
    abort.signal.throwIfAborted();
    journal.note(this.#id, { delivered: turn.id });
    await journal.stored();
  }

  #collect({ events }: Batch): Promise<void> | undefined {
    const end = events.findLast((event) => event.type === 'end' && event.changes);
    return end?.type === 'end' && end.changes && !this.#stopped
      ? this.#parts.courier.collect(this.#id, end.changes)
      : undefined;
  }

  async #sendCancel(rpc: RpcPeer, turns: string[]): Promise<void> {
    const answer = await rpc.call('host/cancel', { id: this.#id, turns, keep: this.#keep });
    const { unknown } = validate(Cancelled, answer, 'answer to a cancel');
    if (this.#stopped) return;
    for (const turn of turns) this.#sent.add(turn);
    this.#endWhere((id) => unknown.includes(id), CANCELLED);
    const rest = this.#record.notes.cancel?.filter((turn) => !turns.includes(turn));
    this.#parts.journal.note(this.#id, { cancel: rest?.length ? rest : undefined });
  }

  async #follow(rpc: RpcPeer): Promise<void> {
    this.#reading = true;
    const confirmed = this.#record.pending.filter(({ id, accepted }) => accepted || this.#sent.has(id));
    const lose = (why: string) => {
      const error = { code: 'interrupted', message: `${this.#record.task.peer} lost track of the task. ${why}` };
      this.#endWhere((id) => confirmed.some((turn) => turn.id === id), { state: 'interrupted', error });
    };
    try {
      const { done } = await this.#read(rpc, true);
      // A power cut can take a peer's last events after it has shown them.
      if (done && !this.#stopped) lose('Its record ends before the turn does.');
    } catch (error) {
      if (INCONCLUSIVE.includes(String(codeOf(error))) || this.#stopped) await this.#pause(rpc);
      else lose(problemOf(error).message);
    }
    this.#reading = false;
    this.sync();
  }

  async #read(rpc: RpcPeer, wait: boolean): Promise<Batch> {
    const { task, notes } = this.#record;
    const after = notes.cursor ?? 0;
    const attempt = this.#parts.mesh.isSelf(task.callerId) ? undefined : notes.attempt;
    const answer = await rpc.call('host/read', { id: this.#id, after, wait, attempt });
    const batch = validate(task.callerId === this.peerId ? Batch : HostBatch, answer, `events from ${task.peer}`);
    await this.#collect(batch);
    this.#copy(batch, after);
    return batch;
  }

  /** Batches may overlap, since a read and a submit can be in flight together. */
  #copy({ events, last }: Batch, after: number): void {
    if (this.#stopped) return;
    const { journal, finish } = this.#parts;
    const cursor = this.#record.notes.cursor ?? 0;
    if (last === cursor || (last < cursor && last >= after)) return;
    journal.note(this.#id, { cursor: last });
    for (const event of events.slice(Math.max(0, cursor - after))) {
      if (this.#stopped) return;
      if (ROUTING.includes(event.type)) continue;
      if (event.type === 'end') finish(this.#id, event);
      else if (event.type === 'moved') this.#startOver(event.error);
      else if (event.type !== 'prompt' || !journal.hasTurn(this.#id, event.turn.id)) journal.append(this.#id, event);
    }
  }

  /** The task was moved within the peer's own journal, so that is still the one to read. */
  #startOver(error: Problem): void {
    const { peer = '', agent } = this.#record.task;
    for (const { id } of this.#record.pending) this.#sent.add(id);
    this.#parts.journal.append(this.#id, { type: 'moved', error });
    this.#parts.journal.append(this.#id, { type: 'placed', on: { peerId: this.peerId, peer, agent } });
  }

  #endWhere(matches: (turn: string) => boolean, ending: Ending): void {
    if (this.#stopped) return;
    for (const { id } of this.#record.pending.filter(({ id }) => matches(id))) {
      if (!this.#stopped) this.#parts.finish(this.#id, { type: 'end', turn: id, at: Date.now(), ...ending });
    }
  }

  /** A lost link wakes this by itself when it returns. Anything else is tried again shortly. */
  async #pause(rpc: RpcPeer): Promise<void> {
    if (rpc.open && !this.#stopped) await new Promise((resolve) => setTimeout(resolve, RETRY_MS).unref());
  }
}
