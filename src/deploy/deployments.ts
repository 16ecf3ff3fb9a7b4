import { LRUCache } from 'lru-cache';
import type { Database } from '../base/database.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Log } from '../base/log.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Command } from './commands.ts';
import { Job } from './job.ts';
import type { DeploymentView, Shell } from './request.ts';
import { DeploymentStore } from './store.ts';
import type { Parts, Supervisor } from './supervisor.ts';

/** The containers that this node has deployed. SSH and the engine's client load when they are first needed. */
export class Deployments {
  readonly store: DeploymentStore;
  readonly #parts: Parts;
  readonly #jobs = new LRUCache<string, Job>({ max: 100, memoMethod: () => new Job() });
  #supervisor?: Supervisor;

  constructor(db: Database, mesh: Mesh, log: Log) {
    this.store = new DeploymentStore(db);
    this.#parts = { mesh, log, store: this.store };
  }

  /** Restores the tunnels, and finishes what the last run left. */
  resume(): void {
    if (!this.store.all.some(({ live, dirty }) => dirty || live?.tunnel)) return;
    this.#load().catch((error: unknown) => this.#parts.log.error({}, `Cannot resume deployments: ${messageOf(error)}`));
  }

  /** A job exists from whichever call names it first. */
  job(id: string): Job {
    return this.#jobs.memo(id);
  }

  /** A caller that goes away cancels its command, which then undoes what it had begun. */
  async run<T>(shell: Shell, signal: AbortSignal, work: (command: Command) => Promise<T>): Promise<T> {
    const id = shell.job ?? newId();
    const job = this.job(id);
    signal.addEventListener('abort', () => job.cancel());
    try {
      const { Command, supervisor } = await this.#load();
      return await work(new Command(supervisor, job, shell));
    } finally {
      this.#jobs.delete(id);
    }
  }

  async list(sshAgent?: string): Promise<DeploymentView[]> {
    if (this.store.all.length === 0) return [];
    const { list, supervisor } = await this.#load();
    return list(supervisor, sshAgent);
  }

  async #load() {
    const machinery = await import('./machinery.ts').catch((error: unknown) => {
      throw codeOf(error) === 'ERR_MODULE_NOT_FOUND' ? staleNode() : error;
    });
    this.#supervisor ??= new machinery.Supervisor(this.#parts);
    return { ...machinery, supervisor: this.#supervisor };
  }
}

export const staleNode = (): MeshError =>
  new MeshError('version_mismatch', 'acpmesh was upgraded since this node started. Run: acpmesh down && acpmesh up');
