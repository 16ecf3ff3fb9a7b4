import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_SETTINGS } from '../agents/presets.ts';
import type { Place } from '../agents/session.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { isSecret, pathInside } from '../base/paths.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { raw } from '../workspace/git.ts';
import { hide, unhide } from '../workspace/hiding.ts';
import { removeIncluded, writeIncluded } from '../workspace/included.ts';
import { mergeInto } from '../workspace/merge.ts';
import { record } from '../workspace/recording.ts';
import type { Changes, Tree } from '../workspace/tree.ts';
import type { Site } from './sites.ts';
import type { Turn } from './task.ts';
import type { TurnContext } from './turn-run.ts';

/** What one task must not inherit from the last, even where it is ignored. */
const isUnwanted = (path: string) =>
  isSecret(path) || path.split('/').some((part) => AGENT_SETTINGS.includes(part.toLowerCase()));

/** A checkout of the caller's tree. A follow-up gets the same path, since agents file their sessions under it. */
export class CheckoutSite implements Site {
  setup?: Tree['setup'];
  wait?: Site['wait'];
  readonly #context: TurnContext;
  readonly #id: string;
  readonly #turn: Turn;
  readonly #sent: Tree;
  #checkout?: Checkout;

  constructor(context: TurnContext, id: string, turn: Turn, sent: Tree) {
    this.#context = context;
    this.#id = id;
    this.#turn = turn;
    this.#sent = sent;
    const { directories, journal } = context;
    const own = directories.checkoutOf(id);
    if (!own) return;
    this.wait = async (signal) => {
      if (own.busy)
        journal.append(id, {
          type: 'notice',
          level: 'info',
          message: "Another task is using this task's checkout. Waiting for its turn to end.",
        });
      await directories.checkouts.take(own, signal);
      this.#checkout = own;
    };
  }

  /** The tree that the checkout's changes are measured from. */
  get #base(): Tree {
    return this.#context.journal.get(this.#id).notes.site?.tree ?? this.#sent;
  }

  async enter(signal: AbortSignal): Promise<Place> {
    const { journal, directories, sessions, courier } = this.#context;
    const id = this.#id;
    await courier.deliver(id, this.#turn, signal);
    const { task } = journal.get(id);
    const base = this.#base;
    const cache = directories.checkouts.cache(task.callerId, base.project);
    if (!cache.has(base.commit))
      throw new MeshError('workspace', "The running node does not have the task's files. Start a new task.");
    cache.keep(base.commit);
    this.#checkout ??= directories.checkouts.takeAny(cache, (holder) => sessions.tenancy(holder));
    const checkout = this.#checkout;

    if (checkout.holder !== id || !checkout.intact) {
      if (checkout.unrecorded !== undefined)
        throw new MeshError(
          'workspace',
          `The task's checkout holds work of task ${checkout.unrecorded} that could not be stored.`,
        );
      if (checkout.holder !== undefined && checkout.holder !== id) await sessions.evict(checkout.holder);
      Object.assign(checkout, { holder: id, intact: false });
      await checkout.restore(base, task.changes, isUnwanted);
      this.setup = base.setup;
      checkout.intact = true;
    }
    const syncs = this.#turn.tree?.sync !== undefined && this.#sent.commit !== base.commit;
    if (syncs) await this.#sync(checkout, base, task.changes);

    const tree = syncs ? { ...this.#sent, name: base.name, subdir: base.subdir, project: base.project } : base;
    const root = checkout.rootFor(tree);
    const cwd = join(root, tree.subdir ?? '');
    if (pathInside(root, cwd) === undefined)
      throw new MeshError('workspace', `${tree.subdir} leads out of the checkout.`);
    mkdirSync(cwd, { recursive: true });
    journal.note(id, { site: { checkout: checkout.dir, tree } });
    await journal.stored();
    checkout.unrecorded = id;
    this.#writeIncluded(root, tree);
    return { root, cwd };
  }

  async hide(paths: string[]): Promise<string[]> {
    const hidden = hide(this.#checkout?.rootFor(this.#base) ?? '', paths);
    await this.#checkout?.overlook(this.#base, hidden.map(raw));
    return hidden;
  }

  async record(): Promise<Changes | undefined> {
    const checkout = this.#checkout;
    if (checkout?.unrecorded !== this.#id) return undefined;
    const tree = this.#base;
    const { store, index } = checkout;
    const root = checkout.rootFor(tree);
    unhide(root);
    const { maxBytes } = this.#context.directories;
    const [changes] = await Promise.all([
      record({ store, root, index, maxBytes, base: tree.commit, head: tree.head, withheld: tree.include }),
      checkout.appraise(tree),
    ]);
    checkout.unrecorded = undefined;
    return changes;
  }

  leave(soiled: boolean): void {
    const { directories, journal } = this.#context;
    const checkout = this.#checkout;
    try {
      if (journal.get(this.#id).pending.length <= 1) directories.dropIncluded(this.#id);
      if (checkout?.holder !== this.#id) return;
      removeIncluded(checkout.rootFor(this.#base), this.#base.include);
      if (soiled && checkout.unrecorded === undefined) checkout.intact = false;
    } finally {
      if (checkout) directories.checkouts.release(checkout);
    }
  }

  /** Merges the caller's newer edits into the agent's. */
  async #sync(checkout: Checkout, base: Tree, earlier: Changes | undefined): Promise<void> {
    const sent = this.#sent;
    const { store } = checkout;
    if (!store.has(sent.commit))
      throw new MeshError(
        'workspace',
        "The repository's history has been cut or deepened since the task began. Start a new task.",
      );
    const applied = sent.sync?.applied;
    const shared = applied !== undefined && store.has(applied) ? applied : base.commit;
    const root = checkout.rootFor(base);
    try {
      await mergeInto(store, root, [shared], sent.commit);
    } catch (error) {
      if (codeOf(error) !== 'conflict') throw error;
      throw new MeshError('conflict', `Your newer edits cannot be merged with the agent's. ${messageOf(error)}`, {
        cause: error,
      });
    }
    // The newer tree may track files that are ignored, and the agent's own new ones are found again anyway.
    await store.git.over(root, checkout.index).run(['read-tree', '--reset', '-i', sent.commit]);
    await checkout.resetGit({ ...sent, name: base.name }, earlier?.head);
  }

  #writeIncluded(root: string, { include = [] }: Tree): void {
    const { directories, journal } = this.#context;
    const files = include.length > 0 ? directories.heldIncluded(this.#id) : [];
    writeIncluded(root, files);
    if (files.length >= include.length) return;
    journal.append(this.#id, {
      type: 'notice',
      level: 'warning',
      message: `Only the node that started the task can send ${include.join(', ')}.`,
    });
  }
}
