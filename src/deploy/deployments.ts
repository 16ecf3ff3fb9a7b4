import { LRUCache } from 'lru-cache';
import { abortable, within } from '../base/async.ts';
import type { Database } from '../base/database.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Log } from '../base/log.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Command } from './commands.ts';
import { Job } from './job.ts';
import type { DeploymentView, JobResult, Outcome, Shell } from './request.ts';
import { DeploymentStore } from './store.ts';
import type { Parts, Supervisor } from './supervisor.ts';
import { viewsOf } from './view.ts';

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

  /** Starts a command. One that is not detached is cancelled, and undoes what it began, if its caller goes away. */
  async run(shell: Shell, signal: AbortSignal, work: (command: Command) => Promise<Outcome[]>): Promise<JobResult> {
    const id = shell.job ?? newId();
    const job = this.job(id);
    if (job.outcomes) throw new MeshError('conflict', `The job ${id} has been started before. Use a new id.`);
    job.outcomes = this.#load().then(({ Command, supervisor }) => work(new Command(supervisor, job, shell)));
    if (shell.detach) return this.wait(id, 0, signal);
    signal.addEventListener('abort', () => job.cancel());
    return { job: id, done: true, deployments: await job.outcomes };
  }

  async wait(id: string, seconds: number, signal: AbortSignal): Promise<JobResult> {
    const outcomes = this.#jobs.get(id)?.outcomes;
    if (!outcomes) throw new MeshError('not_found', `There is no job ${id}. See the result with: acpmesh deployments`);
    const deployments = await within(seconds * 1000, abortable(outcomes, signal));
    return { job: id, done: deployments !== undefined, deployments: deployments ?? [] };
  }

  list(): DeploymentView[] {
    return viewsOf(this.store.all, this.#parts.mesh, (name) => this.#supervisor?.isBusy(name) ?? false);
  }

  /** As `list`, but asks the hosts why those that are offline are. */
  async diagnose(sshAgent?: string): Promise<DeploymentView[]> {
    if (!this.list().some(({ state }) => state === 'offline')) return this.list();
    const { diagnose, supervisor } = await this.#load();
    return Promise.all(this.list().map((view) => diagnose(supervisor, view, sshAgent)));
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
