import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import * as z from 'zod';
import { ignore } from '../base/async.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import { type LoadedConfig, loadConfig } from './load-config.ts';
import type { Services } from './services.ts';

const POLL_MS = 500;

type Key = keyof LoadedConfig;

/** Clients hold the HTTP address, and running tasks their directories. */
const NEEDS_RESTART: Key[] = ['http', 'workDir'];
/** Links are made afresh for these. Tasks outlast a cut link. */
const NETWORK: Key[] = ['name', 'listen', 'mdns', 'relay', 'peers'];

export const Reloaded = z.object({
  applied: z.array(z.string()).describe('The keys that changed'),
  needRestart: z.array(z.string()).describe('Keys that differ, but change only when the node next starts'),
});
export type Reloaded = z.infer<typeof Reloaded>;

/** Applies `config.yaml` to the running node, all or nothing. */
export class Reloader {
  /** Why the file was refused, until one is taken. */
  refusal?: string;
  needRestart: string[] = [];
  readonly #node: () => Services;
  readonly #firstStamp?: string;
  readonly #queue = new PQueue({ concurrency: 1 });
  /** The file as it was last taken. The node's own copy has been settled further, and is changed in place. */
  #taken: LoadedConfig;
  #timer?: NodeJS.Timeout;
  #stopped = false;

  constructor(home: Home, config: LoadedConfig, node: () => Services) {
    this.#firstStamp = stampOf(home.config);
    this.#taken = { ...config };
    this.#node = node;
  }

  /** Why the node does not run with what the file says. */
  get hint(): string | undefined {
    if (this.refusal || this.needRestart.length === 0) return this.refusal;
    return `The change to ${this.needRestart.join(' and ')} in config.yaml takes effect when the node next starts.`;
  }

  /** Polls, since that also follows a link, or a file that an editor replaces. */
  watch(): void {
    const { config: path } = this.#node().home;
    let [seen, handled] = [this.#firstStamp, this.#firstStamp];
    this.#timer = setInterval(() => {
      const stamp = stampOf(path);
      // A file that is missing, empty or still changing may be half saved, and the defaults allow the most.
      if (stamp !== undefined && stamp === seen && stamp !== handled) {
        handled = stamp;
        this.reload().catch(ignore);
      }
      seen = stamp;
    }, POLL_MS);
  }

  reload(): Promise<Reloaded> {
    return this.#queue.add(async () => {
      if (this.#stopped) throw new MeshError('unavailable', 'The node is stopping. It reads its config as it starts.');
      try {
        return await this.#apply();
      } catch (cause) {
        this.refusal = `${messageOf(cause)}\nThe node keeps its earlier config until this is corrected.`;
        this.#node().log.warn({}, this.refusal);
        throw new MeshError('config', this.refusal, { cause });
      }
    });
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearInterval(this.#timer);
    await this.#queue.onIdle();
  }

  async #apply(): Promise<Reloaded> {
    const { home, config, agents, mesh, audit, log } = this.#node();
    const next = loadConfig(home);
    const keys = [...new Set([...Object.keys(this.#taken), ...Object.keys(next)])] as Key[];
    const changed = keys.filter((key) => key !== 'secrets' && !isDeepStrictEqual(this.#taken[key], next[key]));
    const needRestart = changed.filter((key) => NEEDS_RESTART.includes(key));
    const applied = changed.filter((key) => !NEEDS_RESTART.includes(key));

    if (applied.some((key) => NETWORK.includes(key))) await this.#relink(next);
    const changes = pick(next, [...applied, 'secrets']);
    Object.assign(config, changes);
    this.#taken = { ...this.#taken, ...changes };
    // Always, since agents may have been installed, or put in another order.
    if (agents.configure() && !applied.includes('agents')) applied.push('agents');
    mesh.publish();

    this.refusal = undefined;
    this.needRestart = needRestart;
    if (this.hint) log.warn({}, this.hint);
    if (applied.length > 0) {
      log.info({ keys: applied }, 'config applied');
      audit.record('reconfigured', applied.join(', '));
    }
    return { applied, needRestart };
  }

  async #relink(next: LoadedConfig): Promise<void> {
    const { config, mesh } = this.#node();
    const restartWith = async (settings: LoadedConfig) => {
      await mesh.network.stop();
      Object.assign(config, pick(settings, NETWORK));
      await mesh.network.start();
    };
    await restartWith(next).catch(async (error: unknown) => {
      await restartWith(this.#taken);
      throw error;
    });
  }
}

const pick = (config: LoadedConfig, keys: Key[]) => Object.fromEntries(keys.map((key) => [key, config[key]]));

function stampOf(path: string): string | undefined {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return size > 0 ? `${ino} ${size} ${ctimeMs}` : undefined;
  } catch {
    return undefined;
  }
}
