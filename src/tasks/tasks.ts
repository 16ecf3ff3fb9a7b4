import { promptText } from '../acp/updates.ts';
import type { AgentRegistry } from '../agents/registry.ts';
import { MeshError, type Problem, problemOf } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import type { PermissionPolicy } from '../base/policy.ts';
import type { Mesh } from '../mesh/mesh.ts';
import { approveSetup } from '../workspace/project-file.ts';
import { setupTitle } from './commands.ts';
import type { Courier } from './courier.ts';
import type { Directories } from './directories.ts';
import { Family } from './family.ts';
import { GroupHost } from './group-host.ts';
import type { CancelOptions, Finish, Router, TaskHost } from './host.ts';
import type { Journal } from './journal.ts';
import { LocalHost } from './local-host.ts';
import { answerOf, hasStoredTurn } from './reading.ts';
import { type Notes, newRecord, type TaskRecord } from './record.ts';
import { RemoteHost } from './remote-host.ts';
import type { Answer, Placement, Task, TaskSummary, Turn } from './task.ts';

const TITLE_CHARS = 120;
const MAX_QUEUED_TURNS = 100;
const ALL = 1_000_000;

export interface Requester {
  id: string;
  name: string;
}

export interface NewTask {
  id: string;
  turn: Turn;
  by: Requester;
  /** Without this, the router places it. A group is placed on the node that drives it. */
  on?: Placement;
  kind?: TaskSummary['kind'];
  parent?: string;
  notes?: Notes;
  /** For the caller to read first. */
  notices?: string[];
}

interface Parts<R> {
  journal: Journal;
  mesh: Mesh;
  agents: AgentRegistry;
  directories: Directories;
  courier: Courier;
  owner: string;
  cap(): PermissionPolicy;
  router(tasks: Tasks): R;
}

/** Every task that this node knows, wherever it runs. Each call goes to the host that has the task. */
export class Tasks<R extends Router = Router> {
  readonly journal: Journal;
  readonly mesh: Mesh;
  readonly courier: Courier;
  readonly local: LocalHost;
  readonly groups: GroupHost;
  readonly family: Family;
  readonly #remote: RemoteHost;
  readonly router: R;
  readonly #agents: AgentRegistry;

  constructor(parts: Parts<R>) {
    const { journal, mesh } = parts;
    const finish: Finish = (id, end) => this.router.retake(id, end) || journal.append(id, end);
    this.journal = journal;
    this.mesh = mesh;
    this.courier = parts.courier;
    this.#agents = parts.agents;
    this.local = new LocalHost({ ...parts, finish, nodeName: () => mesh.nameOf(mesh.id) });
    this.groups = new GroupHost(this);
    this.family = new Family(this);
    this.#remote = new RemoteHost({ ...parts, finish });
    this.router = parts.router(this);
    mesh.on('removed', (peerId) => {
      for (const { task } of this.open()) if (task.callerId === peerId && this.owns(task.id)) this.cancel(task.id);
    });
  }

  /** Picks up every task that was open when the node last stopped. */
  recover(): void {
    for (const { task } of this.open().reverse()) {
      const host = this.#host(task.id);
      if (host === this.local) void this.local.recover(task.id);
      else host.advance(task.id);
    }
  }

  /** Starting a task that exists starts nothing. */
  start({ id, turn, by, on, kind = 'task', parent, notes = {}, notices }: NewTask): void {
    if (this.journal.find(id)) return;
    this.#checkStorage();
    const agent = kind === 'task' && this.mesh.isSelf(on?.peerId) ? this.#agents.get(on?.agent) : undefined;
    const slot = agent?.admit(notes.routed ? by.id : undefined);
    const title = promptText(turn.prompt).trimStart().slice(0, TITLE_CHARS).split('\n')[0] ?? '';
    const identity = {
      id,
      kind,
      title,
      caller: by.name,
      callerId: by.id,
      parent,
      ...on,
      agent: agent?.name ?? on?.agent,
    };
    this.journal.create(newRecord(identity, notes));
    this.#addTurn(id, turn, by, notices);
    if (agent) this.local.advance(id, slot);
    else this.#host(id).advance(id);
  }

  /** For the router: sends a task that has no place to one. A refusal by this node is thrown, and a peer's comes to `retake`. */
  place(id: string, on: Placement): void {
    const { notes, task } = this.journal.get(id);
    const here = this.mesh.isSelf(on.peerId);
    const slot = here ? this.#agents.get(on.agent).admit(notes.routed ? task.callerId : undefined) : undefined;
    this.journal.append(id, { type: 'placed', on });
    if (here) this.local.advance(id, slot);
    else this.#remote.advance(id);
  }

  /** For the router: takes a task back from where it was placed. Resolves once it can be placed again. */
  async unplace(id: string, error: Problem): Promise<void> {
    const wasHere = this.#host(id) === this.local;
    this.#remote.drop(id);
    this.journal.append(id, { type: 'moved', error });
    this.journal.note(id, {
      cursor: undefined,
      session: undefined,
      delivered: undefined,
      attempt: this.journal.get(id).task.attempts.length,
    });
    if (wasHere) await this.local.discard(id);
    const { site } = this.journal.get(id).notes;
    if (site) this.journal.note(id, { site: { tree: site.tree } });
  }

  /** Adds a turn, to run after those before it. Adding a turn that exists adds nothing. */
  prompt(id: string, turn: Turn, by: Requester, notices?: string[]): void {
    if (this.journal.hasTurn(id, turn.id)) return;
    this.#checkStorage();
    const { task, pending } = this.journal.get(id);
    if (task.kind !== 'task') {
      throw new MeshError(
        'usage',
        `A ${task.kind} takes no follow-up. Send it to one of its tasks: acpmesh tasks --children`,
      );
    }
    if (pending.length >= MAX_QUEUED_TURNS) {
      throw new MeshError('queue_full', `Task ${shortId(id)} already has ${MAX_QUEUED_TURNS} turns waiting.`);
    }
    const host = this.#host(id);
    if (host === this.local) this.#agents.get(task.agent).checkRoom();
    this.#addTurn(id, turn, by, notices);
    host.advance(id);
    if (this.owns(id) && by.id !== task.callerId)
      this.mesh.link(task.callerId)?.rpc.notify('_acpmesh/host/changed', { id });
  }

  /** Resolves once the turn is on disk. A turn that cannot be stored is withdrawn, so that it never runs unknown to its caller. */
  async commit(id: string, turn: string): Promise<void> {
    try {
      await this.journal.stored();
    } catch (error) {
      // A repeat of a turn that is on disk is no refusal: the turn may have run, and a caller would run it elsewhere.
      if (hasStoredTurn(this.journal, id, turn)) return;
      // As a calling node records it.
      this.cancel(id, { turns: [turn], ending: { state: 'failed', error: problemOf(error) } });
      throw error;
    }
  }

  async answer(id: string, answer: Answer, by: string): Promise<void> {
    const request = this.journal.get(id).task.requests.find((open) => open.id === (answer.request ?? open.id));
    await this.#host(id).answer(id, answer, by);
    const tree = this.courier.sourceOf(id)?.tree;
    if (answer.allow && tree?.setup && request?.toolCall.title === setupTitle(tree.setup.command)) {
      approveSetup(this.courier.storeOf(tree), tree.setup.command);
    }
  }

  cancel(id: string, options: CancelOptions = {}): void {
    this.#host(id).cancel(id, options);
  }

  release(id: string): void {
    this.#host(id).release(id);
  }

  /** A copy is followed only while it is open, so another member may have continued it since. */
  async refresh(id: string): Promise<'gone' | undefined> {
    const outcome = await this.#host(id).refresh?.(id);
    await this.journal.stored().catch(() => undefined);
    return outcome;
  }

  /** Whether the truth about the task is here, rather than a copy. */
  owns(id: string): boolean {
    return this.#host(id) !== this.#remote;
  }

  describe(id: string, withText = true): Task {
    return { ...this.journal.get(id).task, text: withText ? answerOf(this.journal, id) : '' };
  }

  /** Newest first. */
  open(): TaskRecord[] {
    this.journal.flush();
    return this.journal.store.listIds({ limit: ALL, open: true, children: true }).map((id) => this.journal.get(id));
  }

  /** Those that this node has, oldest first. */
  children(id: string): TaskRecord[] {
    return (this.journal.get(id).task.children ?? []).flatMap((child) => this.journal.find(child) ?? []);
  }

  /** Drops the record alone. */
  forget(id: string): void {
    this.#remote.drop(id);
    this.journal.delete([id]);
  }

  /** Deletes ended tasks with their children and their files. */
  async delete(ids: string[]): Promise<void> {
    const all = [...ids];
    for (const id of all) all.push(...this.journal.store.childIds(id));
    const hasEnded = (id: string) => this.journal.find(id)?.pending.length === 0;
    for (const id of all) if (hasEnded(id) && this.#host(id) === this.local) await this.local.discard(id);
    const ended = all.filter(hasEnded);
    for (const id of ended) this.#remote.drop(id);
    this.journal.delete(ended);
  }

  async stop(done: () => boolean): Promise<void> {
    this.groups.stopping = true;
    await this.local.stop(done);
    this.#remote.stop();
  }

  #host(id: string): TaskHost {
    const { peerId, kind } = this.journal.get(id).task;
    if (peerId === undefined) return this.router;
    if (!this.mesh.isSelf(peerId)) return this.#remote;
    return kind === 'task' ? this.local : this.groups;
  }

  #addTurn(id: string, turn: Turn, by: Requester, notices: string[] = []): void {
    const { task } = this.journal.get(id);
    // The task keeps its tree even if this turn never starts.
    if (turn.tree && task.turns === 0) this.journal.note(id, { site: { tree: turn.tree } });
    this.journal.append(id, { type: 'prompt', turn, by: by.name, at: Date.now() });
    for (const message of notices) this.journal.append(id, { type: 'notice', level: 'info', message });
  }

  #checkStorage(): void {
    if (this.journal.failure) throw this.journal.failure;
  }
}
