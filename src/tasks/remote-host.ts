import { within } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { CancelOptions, TaskHost } from './host.ts';
import type { Journal } from './journal.ts';
import { Mirror, type MirrorParts } from './mirror.ts';
import { isOpen } from './state.ts';
import type { Answer } from './task.ts';

const REFRESH_MS = 2000;

/** Runs tasks on other nodes, and keeps a copy of their events here. */
export class RemoteHost implements TaskHost {
  readonly #journal: Journal;
  readonly #mesh: Mesh;
  readonly #parts: MirrorParts;
  readonly #mirrors = new Map<string, Mirror>();

  constructor(parts: MirrorParts) {
    const { journal, mesh } = parts;
    this.#journal = journal;
    this.#mesh = mesh;
    this.#parts = parts;
    const advanceAll = (peerId: string) => {
      for (const [id, mirror] of this.#mirrors) if (mirror.peerId === peerId) this.advance(id);
    };
    mesh.on('online', advanceAll).on('offline', advanceAll).on('removed', advanceAll);
  }

  advance(id: string): void {
    if (isOpen(this.#journal.get(id))) this.#mirror(id).sync();
  }

  async answer(id: string, answer: Answer): Promise<void> {
    await this.#rpc(id).call('host/answer', { id, ...answer });
    await this.refresh(id);
  }

  cancel(id: string, { turns, keep }: CancelOptions): void {
    const { pending, notes } = this.#journal.get(id);
    const doomed = pending.map((turn) => turn.id).filter((turn) => turns?.includes(turn) ?? true);
    if (doomed.length === 0) return;
    this.#journal.note(id, { cancel: [...new Set([...(notes.cancel ?? []), ...doomed])] });
    this.#mirror(id).cancel(keep);
  }

  release(id: string): void {
    this.#mesh.link(this.#journal.get(id).task.peerId)?.rpc.notify('_acpmesh/host/release', { id });
  }

  refresh(id: string): Promise<'gone' | undefined> {
    return within(REFRESH_MS, this.#mirror(id).catchUp());
  }

  /** Stops following a task that has been moved or deleted. */
  drop(id: string): void {
    this.#mirrors.get(id)?.stop();
  }

  stop(): void {
    for (const mirror of this.#mirrors.values()) mirror.stop();
  }

  #mirror(id: string): Mirror {
    let mirror = this.#mirrors.get(id);
    if (!mirror) {
      mirror = new Mirror(this.#parts, id, () => this.#mirrors.delete(id));
      this.#mirrors.set(id, mirror);
    }
    return mirror;
  }

  #rpc(id: string) {
    const { peerId, peer } = this.#journal.get(id).task;
    const link = this.#mesh.link(peerId);
    if (!link) throw new MeshError('unavailable', `${peer} is offline. Try again when it is back.`);
    return link.rpc;
  }
}
