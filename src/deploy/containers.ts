import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { ContainerCreateOptions, ContainerInfo } from 'dockerode';
import { extract } from 'tar-stream';
import { ignore } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import type { Engine } from './engine.ts';
import {
  DATA_DIR,
  LINK_PORT,
  REVISION_VARIABLE,
  SETTINGS_DIR,
  type Settings,
  settingsPath,
  USER_ID,
} from './layout.ts';
import { containerName, quoted, type Spec } from './plan.ts';
import type { Deployment, Revision } from './store.ts';
import { tar } from './tar.ts';

const LABELS = { deployment: 'acpmesh.deployment', revision: 'acpmesh.revision', port: 'acpmesh.port' };
const FIRST_PORT = 7430;
/** What the node needs, beyond its grace, to end its agents. */
const STOP_SECONDS = 20;

const stopSeconds = (spec?: Spec) => Math.ceil(spec?.config.stopGrace ?? 10) + STOP_SECONDS;

type Owner = Pick<Deployment, 'id' | 'name' | 'live'>;
type Draft = Pick<Revision, 'id' | 'spec' | 'image' | 'port'>;

function containerOptions({ id: deployment, name }: Owner, draft: Draft, cores: number): ContainerCreateOptions {
  const { id, spec, image, port } = draft;
  return {
    // It gets its real name once it has proved itself.
    name: `${containerName(name)}.${id}`,
    Image: image,
    User: `${USER_ID}:${USER_ID}`,
    Env: [`${REVISION_VARIABLE}=${id}`],
    Labels: { [LABELS.deployment]: deployment, [LABELS.revision]: id, [LABELS.port]: String(port) },
    ExposedPorts: { [`${LINK_PORT}/tcp`]: {} },
    StopTimeout: stopSeconds(spec),
    HostConfig: {
      Init: true,
      CapDrop: ['ALL'],
      SecurityOpt: ['no-new-privileges'],
      ReadonlyRootfs: true,
      // Builds and tests run programs from there.
      Tmpfs: { '/tmp': 'rw,exec,nosuid,nodev,mode=1777' },
      Binds: [`${containerName(name)}:${DATA_DIR}`],
      Memory: spec.memory,
      MemorySwap: spec.memory,
      NanoCpus: Math.round(Math.min(spec.cpus, cores) * 1e9),
      PidsLimit: spec.pids,
      RestartPolicy: { Name: 'unless-stopped' },
      LogConfig: { Type: 'json-file', Config: { 'max-size': '10m', 'max-file': '3' } },
      // Never one that the engine picks: it would pick another at each start.
      PortBindings: { [`${LINK_PORT}/tcp`]: [{ HostIp: spec.tunnel ? '127.0.0.1' : '', HostPort: String(port) }] },
    },
  };
}

export function freePort(all: ContainerInfo[], refused: number[]): number {
  const published = all.flatMap(({ Ports, Labels }) => [
    Number(Labels?.[LABELS.port]),
    ...(Ports ?? []).map((one) => one.PublicPort),
  ]);
  let port = FIRST_PORT;
  while (published.includes(port) || refused.includes(port)) port++;
  return port;
}

/** One deployment's containers and volume on its engine. They are found by label, so nobody else's is touched. */
export class Containers {
  readonly engine: Engine;
  readonly name: string;
  readonly #deployment: Owner;

  constructor(engine: Engine, deployment: Owner) {
    this.engine = engine;
    this.name = containerName(deployment.name);
    this.#deployment = deployment;
  }

  /** Every container on the engine, ours among them, and the one of `revision`. */
  async survey(revision?: string) {
    const all = await this.engine.call('list its containers', this.engine.docker.listContainers({ all: true }));
    const ours = all.filter(({ Labels }) => this.#owns(Labels));
    return { all, ours, current: ours.find(({ Labels }) => Labels[LABELS.revision] === revision) };
  }

  async idOf(revision: string): Promise<string> {
    const { current } = await this.survey(revision);
    if (current) return current.Id;
    const { name } = this.#deployment;
    throw new MeshError(
      'not_found',
      `The container of ${name} is gone. Run: acpmesh deployments upgrade ${quoted(name)}`,
    );
  }

  async checkNameFree(all: ContainerInfo[]): Promise<void> {
    const taken = all.some(({ Names, Labels }) => Names.includes(`/${this.name}`) && !this.#owns(Labels));
    const volume = taken ? undefined : await this.#volume();
    if (!taken && (!volume || this.#owns(volume.Labels))) return;
    throw new MeshError(
      'conflict',
      `${this.engine.name} has a ${taken ? 'container' : 'volume'} named ${quoted(this.name)} that this node did not make. Choose another --name.`,
    );
  }

  async create(draft: Draft): Promise<{ id: string; warnings: string[] }> {
    const { engine } = this;
    const Labels = { [LABELS.deployment]: this.#deployment.id };
    const [info] = await Promise.all([
      engine.call('describe itself', engine.docker.info()),
      this.#volume().then(
        (found): unknown =>
          found ?? engine.call('make a volume', engine.docker.createVolume({ Name: this.name, Labels })),
      ),
    ]);
    const options = containerOptions(this.#deployment, draft, info.NCPU);
    const { id } = await engine.call('make the container', engine.docker.createContainer(options));
    const limits = { memory: info.MemoryLimit, CPU: info.CpuCfsQuota, process: info.PidsLimit };
    const lacking = Object.entries(limits).filter(([, supported]) => supported === false);
    return { id, warnings: lacking.map(([kind]) => `The engine on ${engine.name} cannot enforce a ${kind} limit.`) };
  }

  /** Works on a container that is not running, too. */
  async readSettings(container: string, revision: string): Promise<Settings | undefined> {
    const fetching = this.engine.docker.getContainer(container).getArchive({ path: settingsPath(revision) });
    const read = fetching.then(async (archive) => {
      const entries = extract();
      pipeline(archive, entries).catch(ignore);
      for await (const entry of entries) return (entry.header.size ?? 0) < 1 << 24 ? await text(entry) : '';
      return '';
    });
    const found = await this.engine.attempt('read the settings', read);
    try {
      return JSON.parse(found ?? '') as Settings;
    } catch {
      return undefined;
    }
  }

  async writeSettings(container: string, revision: string, settings: Settings): Promise<void> {
    const owner = { uid: USER_ID, gid: USER_ID };
    const inVolume = (path: string) => path.slice(DATA_DIR.length + 1);
    const archive = await tar([
      { ...owner, name: inVolume(SETTINGS_DIR), type: 'directory', mode: 0o700 },
      { ...owner, name: inVolume(settingsPath(revision)), mode: 0o600, content: Buffer.from(JSON.stringify(settings)) },
    ]);
    await this.engine.call('write the settings', this.#get(container).putArchive(archive, { path: DATA_DIR }));
  }

  async start(container: string): Promise<void> {
    await this.engine.attempt('start the container', this.#get(container).start());
  }

  async stop(container: string): Promise<void> {
    const t = stopSeconds(this.#deployment.live?.spec);
    await this.engine.attempt('stop the container', this.#get(container).stop({ t }), (t + 30) * 1000);
  }

  async remove(container: string): Promise<void> {
    await this.stop(container);
    await this.engine.attempt('remove the container', this.#get(container).remove({ force: true }));
  }

  async giveName({ Id, Names }: ContainerInfo): Promise<void> {
    if (!Names.includes(`/${this.name}`))
      await this.engine.call('rename the container', this.#get(Id).rename({ name: this.name }));
  }

  async removeVolume(): Promise<void> {
    if (!this.#owns((await this.#volume())?.Labels)) return;
    await this.engine.attempt('remove the volume', this.engine.docker.getVolume(this.name).remove());
  }

  #volume() {
    return this.engine.attempt('inspect a volume', this.engine.docker.getVolume(this.name).inspect());
  }

  #get(container: string) {
    return this.engine.docker.getContainer(container);
  }

  #owns(labels: Record<string, string> | undefined): boolean {
    return labels?.[LABELS.deployment] === this.#deployment.id;
  }
}
