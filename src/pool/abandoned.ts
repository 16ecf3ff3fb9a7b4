import { ignore } from '../base/async.ts';
import { type Database, Stored } from '../base/database.ts';
import type { Mesh } from '../mesh/mesh.ts';

interface Attempt {
  peerId: string;
  id: string;
  attempt: number;
}

/** Attempts that were given up. Their nodes are told to stop and forget them, now or when they return. */
export class Abandoned {
  readonly #mesh: Mesh;
  readonly #stored: Stored<Attempt[]>;

  constructor(db: Database, mesh: Mesh) {
    this.#mesh = mesh;
    this.#stored = new Stored<Attempt[]>(db, 'abandoned', []);
    mesh.on('online', (peerId) => {
      for (const attempt of this.#stored.value) if (attempt.peerId === peerId) this.#tell(attempt).catch(ignore);
    });
  }

  add(attempt: Attempt): void {
    try {
      this.#stored.set([...this.#stored.value.filter(({ peerId }) => this.#mesh.isPeer(peerId)), attempt]);
    } catch {
      // With a full disk, the node is told only if it can be now.
    }
    this.#tell(attempt).catch(ignore);
  }

  async #tell(told: Attempt): Promise<void> {
    const { peerId, ...params } = told;
    const link = this.#mesh.link(peerId);
    await link?.rpc.call('host/forget', params);
    if (link) this.#stored.set(this.#stored.value.filter((attempt) => attempt !== told));
  }
}
