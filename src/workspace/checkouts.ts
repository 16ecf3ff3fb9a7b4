import { existsSync, readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { abortable } from '../base/async.ts';
import { Checkout } from './checkout.ts';
import { digestOf } from './project-file.ts';
import { Store } from './store.ts';

const SPARE_CHECKOUTS = 4;
const SPARE_AFTER_MS = 3_600_000;

/** What taking a checkout from the task that had it last would cost. */
export type Tenancy = 'free' | 'evictable' | 'occupied';

export const subfolders = (dir: string): string[] =>
  existsSync(dir) ? readdirSync(dir).map((name) => join(dir, name)) : [];

/** The running node's cache of each caller's project, with the checkouts made from it. */
export class Checkouts {
  readonly #base: string;
  readonly #projects = new Map<string, Checkout[]>();

  constructor(workDir: string) {
    this.#base = join(workDir, 'projects');
  }

  /** One for each caller, so that none can read or spoil another's. */
  cache(callerId: string, project: string): Store {
    return new Store(join(this.#base, digestOf(callerId, project), 'git'));
  }

  /** Takes the checkout that was left longest ago, or a new one. */
  takeAny(cache: Store, tenancy: (holder: string) => Tenancy): Checkout {
    const all = this.#of(cache);
    const idle = all.filter(({ busy, unrecorded }) => !busy && !unrecorded).sort((a, b) => a.usedAt - b.usedAt);
    const costOf = ({ holder }: Checkout) => (holder === undefined ? 'free' : tenancy(holder));
    let checkout =
      idle.find((one) => costOf(one) === 'free') ?? idle.find((one) => one.valuable && costOf(one) === 'evictable');
    for (let n = 1; !checkout; n++) {
      const dir = join(cache.dir, '..', String(n));
      if (!all.some((one) => one.dir === dir)) checkout = this.at(cache, dir);
    }
    checkout.busy = Promise.withResolvers();
    return checkout;
  }

  at(cache: Store, dir: string): Checkout {
    const all = this.#of(cache);
    const checkout = all.find((one) => one.dir === dir) ?? new Checkout(cache, dir);
    if (!all.includes(checkout)) all.push(checkout);
    return checkout;
  }

  /** Takes one particular checkout, once the turn that has it is over. */
  async take(checkout: Checkout, signal?: AbortSignal): Promise<void> {
    while (checkout.busy) await abortable(checkout.busy.promise, signal);
    checkout.busy = Promise.withResolvers();
  }

  release(checkout: Checkout): void {
    checkout.busy?.resolve();
    checkout.busy = undefined;
    checkout.usedAt = Date.now();
  }

  /** Deletes projects that were last used before `time`, and the checkouts that a burst of tasks left over. */
  async expire(time: number, tenancy: (holder: string) => Tenancy): Promise<void> {
    for (const dir of subfolders(this.#base)) {
      const cache = new Store(join(dir, 'git'));
      const inUse = cache.exists && (await cache.expire(time));
      const all = this.#of(cache);
      const isIdle = ({ busy, unrecorded, holder }: Checkout) =>
        !busy && !unrecorded && (holder === undefined || tenancy(holder) === 'free');
      if (!inUse && all.every(isIdle) && cache.latest().length === 0 && statSync(dir).mtimeMs < time) {
        this.#projects.delete(cache.dir);
        await rm(dir, { recursive: true, force: true });
        continue;
      }
      for (const checkout of all.toSorted((a, b) => b.usedAt - a.usedAt).slice(SPARE_CHECKOUTS)) {
        if (!isIdle(checkout) || Date.now() - checkout.usedAt < SPARE_AFTER_MS) continue;
        await this.take(checkout);
        checkout.intact = false;
        await rm(checkout.dir, { recursive: true, force: true }).finally(() => this.release(checkout));
        checkout.usedAt = 0;
      }
    }
  }

  #of(cache: Store): Checkout[] {
    const numbered = () => subfolders(join(cache.dir, '..')).filter((dir) => /[\\/]\d+$/.test(dir));
    const all = this.#projects.get(cache.dir) ?? numbered().map((dir) => new Checkout(cache, dir));
    this.#projects.set(cache.dir, all);
    return all;
  }
}
