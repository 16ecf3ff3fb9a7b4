import { mkdirSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { readText, writeAtomically } from '../base/files.ts';
import { shortId } from '../base/ids.ts';
import { MIB } from '../base/limits.ts';
import { suggest } from '../base/suggest.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { Checkouts, subfolders } from '../workspace/checkouts.ts';
import { Included } from '../workspace/included.ts';
import { Store } from '../workspace/store.ts';
import type { Journal } from './journal.ts';

const UNCLAIMED_MS = 3_600_000;
const SWEEP_MS = 1000;
const SWEPT_AT_ONCE = 20;

interface Settings {
  name: string;
  workDir: string;
  /** Directories that tasks may run in, in place. */
  dirs: Record<string, string>;
  maxTreeMiB: number;
}

/** Where things are on the running node's disk. */
export class Directories {
  readonly checkouts: Checkouts;
  readonly #journal: Journal;
  readonly #settings: Settings;
  readonly #plain: string;
  readonly #included: string;
  readonly #vacated: string[] = [];

  constructor(journal: Journal, settings: Settings) {
    this.#journal = journal;
    this.#settings = settings;
    this.checkouts = new Checkouts(settings.workDir);
    this.#plain = join(settings.workDir, 'tasks');
    this.#included = join(settings.workDir, 'included');
  }

  get maxBytes(): number {
    return this.#settings.maxTreeMiB * MIB;
  }

  /** The directory of a task that came with no tree. */
  plain(id: string): string {
    return join(this.#plain, id);
  }

  plainStore(id: string): Store {
    return new Store(`${this.plain(id)}.git`);
  }

  shared(name: string): string {
    const { dirs, name: node } = this.#settings;
    const dir = Object.hasOwn(dirs, name) ? dirs[name] : undefined;
    if (dir === undefined) {
      throw new MeshError(
        'not_found',
        `${node} shares no directory named "${name}".${suggest(name, Object.keys(dirs))} They are listed under "dirs" in its config.yaml.`,
      );
    }
    if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory())
      throw new MeshError('workspace', `${dir} is not a directory on ${node}.`);
    return dir;
  }

  /** The checkout that a task has used. */
  checkoutOf(id: string): Checkout | undefined {
    const record = this.#journal.find(id);
    const site = record?.notes.site;
    if (!record || site?.checkout === undefined) return undefined;
    return this.checkouts.at(this.checkouts.cache(record.task.callerId, site.tree.project), site.checkout);
  }

  resultStore(id: string): Store {
    const store = this.checkoutOf(id)?.store ?? this.plainStore(id);
    if (store.exists) return store;
    throw new MeshError('not_found', `${this.#settings.name} no longer has the files of task ${shortId(id)}.`);
  }

  /** Keeps included files from their arrival until their turn starts. */
  holdIncluded(id: string, files: Included): void {
    if (files.length === 0) return;
    mkdirSync(this.#included, { recursive: true, mode: 0o700 });
    writeAtomically(join(this.#included, id), JSON.stringify(files));
  }

  heldIncluded(id: string): Included {
    return Included.parse(JSON.parse(readText(join(this.#included, id)) ?? '[]'));
  }

  dropIncluded(id: string): void {
    rmSync(join(this.#included, id), { force: true });
  }

  /** Called once the task's processes are gone. Removing a directory is slow, so no turn waits for it. */
  vacate(id: string): void {
    if (this.#vacated.push(id) === 1) setTimeout(() => this.#sweep(), SWEEP_MS).unref();
  }

  #sweep(): void {
    for (const id of this.#vacated.splice(0, SWEPT_AT_ONCE)) {
      try {
        if (!this.#journal.isActive(id)) rmdirSync(this.plain(id));
      } catch {
        // It holds files, which stay until the task is pruned.
      }
    }
    if (this.#vacated.length > 0) setImmediate(() => this.#sweep());
  }

  async remove(id: string): Promise<void> {
    const checkout = this.checkoutOf(id);
    if (checkout?.unrecorded === id) checkout.unrecorded = undefined;
    if (checkout?.holder === id) checkout.intact = false;
    this.dropIncluded(id);
    for (const dir of [this.plain(id), this.plainStore(id).dir]) await rm(dir, { recursive: true, force: true });
  }

  /** Deletes included files whose turn never came. */
  dropUnclaimed(): void {
    for (const path of subfolders(this.#included)) {
      const open = this.#journal.find(path.slice(this.#included.length + 1))?.pending.length;
      if (!open && Date.now() - statSync(path).mtimeMs > UNCLAIMED_MS) rmSync(path, { force: true });
    }
  }
}
