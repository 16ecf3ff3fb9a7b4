import PQueue from 'p-queue';
import { MeshError, problemOf } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { type Site, update } from './bring-up.ts';
import type { Job } from './job.ts';
import { containerName, namesFor, numbered, quoted, specAfter } from './plan.ts';
import { Prompter } from './prompter.ts';
import type { Access, Changes, Outcome, Shell } from './request.ts';
import { type Result, revive, rollOut, tidy, unpair } from './rollout.ts';
import type { Deployment } from './store.ts';
import type { Supervisor } from './supervisor.ts';

const HOSTS_AT_ONCE = 16;

export interface Placement {
  hosts: string[];
  name?: string;
  /** Default: those that are there. */
  replicas?: number;
  sshConfig?: string;
  socket?: string;
}

/** One caller's command. */
export class Command {
  readonly #supervisor: Supervisor;
  readonly #job: Job;
  readonly #shell: Shell;
  readonly #prompter: Prompter;

  constructor(supervisor: Supervisor, job: Job, shell: Shell) {
    this.#supervisor = supervisor;
    this.#job = job;
    this.#shell = shell;
    this.#prompter = new Prompter(shell.interactive ? (question, signal) => job.ask(question, signal) : undefined);
  }

  async deploy({ hosts, name, replicas, sshConfig, socket }: Placement, changes: Changes): Promise<Outcome[]> {
    const { mesh, store } = this.#supervisor.parts;
    if (mesh.membership.role !== 'member')
      throw new MeshError('forbidden', 'Only a member may deploy. Run this on one.');
    specAfter(changes);
    const replicasOf = (stem: string) => (replicas ? numbered(stem, replicas) : [stem, ...store.replicasOf(stem)]);
    const placed = [...namesFor([...new Set(hosts)], name, replicasOf)];
    if (changes.port && placed.some(([, names]) => names.length > 1))
      throw new MeshError(
        'usage',
        'Replicas cannot share a --port. Leave it out, or give it to one with: acpmesh deployments upgrade',
      );
    for (const one of placed.flatMap(([, names]) => names)) this.#job.report(one, 'waiting');
    const queue = new PQueue({ concurrency: HOSTS_AT_ONCE });
    const onHost = ([target, names]: [string, string[]]) => {
      const claim = (one: string) => ({
        ...this.#claim(one, { target, sshConfig, socket, hostKeys: [] }),
        ...(one !== names[0] && { replicaOf: names[0] }),
      });
      return queue.add(() => this.#onHost(target, names, claim, (site) => rollOut(site, changes), changes.dryRun));
    };
    return this.#notingReplicas((await Promise.all(placed.map(onHost))).flat(), 'upgrade');
  }

  async upgrade(name: string, changes: Changes): Promise<Outcome[]> {
    const outcomes = await this.#on(name, (site) => rollOut(site, changes), { dryRun: changes.dryRun });
    return this.#notingReplicas(outcomes, 'upgrade');
  }

  connect(name: string): Promise<Outcome[]> {
    const { live } = this.#supervisor.parts.store.live(name);
    return this.#on(name, async (site) => ({ result: 'started', notes: await revive(site, live) }));
  }

  async remove(name: string, { purge, force }: { purge: boolean; force: boolean }): Promise<Outcome[]> {
    const { store, mesh } = this.#supervisor.parts;
    const volume = containerName(store.get(name).name);
    const remove = async (site: Site): Promise<Result> => {
      const keepsVolume = site.deployment.keepsVolume && !purge;
      site.step('removing the container');
      update(site, { live: undefined, dirty: true, keepsVolume });
      await tidy(site);
      const kept = `Its volume, ${volume}, is kept. To delete it: acpmesh deployments remove ${quoted(name)} --purge`;
      return { result: 'removed', notes: keepsVolume ? [kept] : [] };
    };
    const outcomes = await this.#on(name, remove, { removed: true });
    const settled = outcomes.map((outcome): Outcome => {
      const deployment = store.find(name);
      if (!outcome.error || !deployment || ['conflict', 'interrupted'].includes(outcome.error.code)) return outcome;
      if (!force)
        return { ...outcome, notes: ['To remove it from the mesh and leave the host as it is, add --force.'] };
      unpair({ mesh, deployment, reach: this.#supervisor.reach, prompter: this.#prompter });
      store.delete(deployment);
      const left = `${outcome.error.message} Its container and volume, both ${volume}, may still be there.`;
      return { ...outcome, result: 'removed', error: undefined, notes: [left] };
    });
    return this.#notingReplicas(settled, 'remove');
  }

  /** Names the replicas that a command left out. */
  #notingReplicas(outcomes: Outcome[], verb: 'upgrade' | 'remove'): Outcome[] {
    const covered = new Set(outcomes.map(({ name }) => name.toLowerCase()));
    return outcomes.map((outcome) => {
      const left = outcome.error ? [] : this.#supervisor.parts.store.replicasOf(outcome.name);
      const notes = left
        .filter((name) => !covered.has(name.toLowerCase()))
        .map(
          (name) => `Its replica ${name} is left as it was. To ${verb} it: acpmesh deployments ${verb} ${quoted(name)}`,
        );
      return { ...outcome, notes: [...outcome.notes, ...notes] };
    });
  }

  #on(name: string, work: (site: Site) => Promise<Result>, { dryRun = false, removed = false } = {}) {
    const { store } = this.#supervisor.parts;
    const find = (one: string) => (removed ? store.get(one) : store.live(one));
    const found = find(name);
    return this.#onHost(found.access.target, [found.name], find, work, dryRun);
  }

  /** The deployment of that name, or a new one if the name is free. */
  #claim(name: string, given: Access): Deployment {
    const { store, mesh } = this.#supervisor.parts;
    const known = store.find(name);
    if (known && known.access.target !== given.target) {
      const what = known.live ? 'is deployed' : 'still has its volume';
      throw new MeshError(
        'conflict',
        `${known.name} ${what} on "${known.access.target}". Write the host that way, or choose another --name.`,
      );
    }
    if (
      !known?.live &&
      mesh.nodes().some((node) => node.name.toLowerCase() === name.toLowerCase() && node.id !== known?.nodeId)
    ) {
      throw new MeshError('conflict', `The mesh already has a node named ${name}. Choose another with --name.`);
    }
    if (!known) return { id: newId(), name, access: given, dirty: false, keepsVolume: false };
    const { sshConfig = known.access.sshConfig } = given;
    return { ...known, access: { ...known.access, sshConfig, socket: known.access.socket ?? given.socket } };
  }

  /** Works on the deployments of one host, one after another, over one connection. Never throws. */
  async #onHost(
    host: string,
    names: string[],
    find: (name: string) => Deployment,
    work: (site: Site) => Promise<Result>,
    dryRun: boolean,
  ): Promise<Outcome[]> {
    const supervisor = this.#supervisor;
    const outcomes: Outcome[] = [];
    const end = (name: string, result: Result) => {
      outcomes.push({ name, host, changes: [], ...result });
      this.#job.report(name, result.result, true);
      if (!dryRun)
        supervisor.parts.log.info({ name, host, result: result.result, code: result.error?.code }, 'deployment');
    };
    const all = async () => {
      const deployments = names.map(find);
      const stored = find(names[0] ?? '').access;
      const access = { ...stored, sshAgent: this.#shell.sshAgent ?? stored.sshAgent, hostKeys: [...stored.hostKeys] };
      const login = {
        prompter: this.#prompter,
        signal: this.#job.signal,
        hostKeys: this.#shell.hostKeys,
        learned: dryRun
          ? undefined
          : (key: string) => void (access.hostKeys.includes(key) || access.hostKeys.push(key)),
      };
      this.#job.report(names[0] ?? '', 'connecting');
      await supervisor.connections.withEngine(access, login, async (engine) => {
        for (const deployment of deployments) {
          const { name } = deployment;
          login.signal.throwIfAborted();
          const reached = { ...deployment, access: { ...access, socket: engine.socket } };
          const site = supervisor.site(engine, reached, login, (step) => this.#job.report(name, step));
          const result = await work(site).catch(async (error: unknown) => {
            throw dryRun ? error : await supervisor.undo(site, error);
          });
          if (site.deployment.dirty) supervisor.later(name, this.#prompter);
          end(name, { ...result, id: site.deployment.nodeId });
        }
      });
    };
    await supervisor.exclusively(names, all).catch((thrown: unknown) => {
      // The other replicas would meet the same fault, and are better left as they are.
      const { code, message } = problemOf(thrown);
      for (const [i, name] of names.slice(outcomes.length).entries()) {
        const error = { code, message: i === 0 ? message : 'Not tried, after the failure before it.' };
        end(name, { result: 'failed', notes: [], error });
      }
    });
    return outcomes;
  }
}
