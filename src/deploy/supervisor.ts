import { ignore } from '../base/async.ts';
import { MeshError, messageOf, problemOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Mesh } from '../mesh/mesh.ts';
import { Redialer } from '../mesh/redialer.ts';
import type { Site } from './bring-up.ts';
import { Connections, type Login } from './connections.ts';
import { Containers } from './containers.ts';
import type { Engine } from './engine.ts';
import { Prompter } from './prompter.ts';
import { Reach } from './reach.ts';
import { tidy, unpair } from './rollout.ts';
import type { Deployment, DeploymentStore } from './store.ts';
import { isRefusal, REFUSED_PAUSE_MS } from './tunnel.ts';

const NEVER = new AbortController().signal;

export interface Parts {
  mesh: Mesh;
  store: DeploymentStore;
  log: Log;
}

/** What goes on between commands: keeps the tunnels, and undoes what was left half-made once its host answers. */
export class Supervisor {
  readonly parts: Parts;
  readonly connections = new Connections();
  readonly reach: Reach;
  /** The names, in lower case, that something is being done to. */
  readonly #busy = new Set<string>();
  readonly #retries = new Redialer((name) => this.#retry(name));
  readonly #undoing = new Map<string, Promise<unknown>>();
  readonly #prompters = new Map<string, Prompter>();

  constructor(parts: Parts) {
    this.parts = parts;
    this.reach = new Reach(parts.mesh, this.connections);
    for (const deployment of parts.store.all) {
      if (deployment.live && parts.mesh.isPeer(deployment.nodeId ?? ''))
        this.reach.route(deployment, deployment.live, new Prompter());
      if (deployment.dirty) this.#retries.want(deployment.name);
    }
  }

  isBusy(name: string): boolean {
    return this.#busy.has(name.toLowerCase());
  }

  async exclusively<T>(names: string[], work: () => Promise<T>): Promise<T> {
    const taken = names.find((name) => this.isBusy(name));
    if (taken) throw new MeshError('conflict', `Another command is changing ${taken}. Wait for it to end.`);
    for (const name of names) this.#busy.add(name.toLowerCase());
    try {
      await Promise.all(names.map((name) => this.#undoing.get(name.toLowerCase())));
      return await work();
    } finally {
      for (const name of names) this.#busy.delete(name.toLowerCase());
    }
  }

  site(engine: Engine, deployment: Deployment, { prompter, signal }: Login, step: Site['step'] = ignore): Site {
    const containers = new Containers(engine, deployment);
    return { ...this.parts, reach: this.reach, containers, deployment, prompter, signal, step };
  }

  /** Undoes what `error` cut short, and returns it with a word on how things now stand. */
  async undo(site: Site, error: unknown): Promise<MeshError> {
    const { name, live, dirty, nodeId, access } = site.deployment;
    const { code, message } = problemOf(error);
    // The engine's and the agents' own words need not end a sentence.
    const gap = /^.*\.$/.test(message) ? ' ' : '\n';
    const told = (more: string) => MeshError.from({ code, message: `${message}${gap}${more}`.trim() });
    if (!dirty) return told('');
    site.step(live ? 'rolling back' : 'cleaning up');
    if (!live) unpair(site);
    try {
      await this.#tidy(site.deployment, site.prompter);
    } catch (cause) {
      this.parts.log.warn({ name }, `Cannot undo a deployment yet: ${messageOf(cause)}`);
      this.later(name, site.prompter);
      return told(`The node will ${live ? 'roll back' : 'clean up'} once ${access.target} answers again.`);
    }
    if (!live || !nodeId) return told('No container was left on the host.');
    return this.reach.linked(nodeId, name, NEVER).then(
      () => told(`${name} is running as it was before.`),
      () => told(`${name} was rolled back, but its link is not up.`),
    );
  }

  later(name: string, prompter: Prompter): void {
    this.#prompters.set(name, prompter.unattended());
    this.#retries.want(name);
  }

  #tidy(deployment: Deployment, prompter: Prompter): Promise<void> {
    const login = { prompter: prompter.unattended(), signal: NEVER };
    return this.connections.withEngine(deployment.access, login, (engine) =>
      tidy(this.site(engine, deployment, login)),
    );
  }

  async #retry(name: string): Promise<void> {
    if (this.isBusy(name)) return;
    const deployment = this.parts.store.find(name);
    if (!deployment?.dirty) {
      this.#prompters.delete(name);
      return this.#retries.drop(name);
    }
    const attempt = this.#tidy(deployment, this.#prompters.get(name) ?? new Prompter()).then(
      () => this.parts.log.info({ name }, 'tidied an unfinished deployment'),
      (error: unknown) => {
        if (!isRefusal(error)) return;
        this.#retries.drop(name);
        this.#retries.want(name, REFUSED_PAUSE_MS);
      },
    );
    this.#undoing.set(name.toLowerCase(), attempt);
    await attempt;
    this.#undoing.delete(name.toLowerCase());
  }
}
