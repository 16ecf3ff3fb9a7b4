import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Duplex, duplexPair } from 'node:stream';
import * as z from 'zod';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { formatBytes, MIB } from '../base/limits.ts';
import type { Mesh } from '../mesh/mesh.ts';
import { subfolders } from '../workspace/checkouts.ts';
import { Exchange } from '../workspace/exchange.ts';
import { Included, readIncluded } from '../workspace/included.ts';
import { exclusively, isSha256, Store } from '../workspace/store.ts';
import { type Changes, Oid, Tree } from '../workspace/tree.ts';
import type { Directories } from './directories.ts';
import type { Journal } from './journal.ts';
import type { Source } from './record.ts';
import { Id, type Turn } from './task.ts';

const PROGRESS_MS = 500;

const Request = z.discriminatedUnion('op', [
  z.object({ op: z.literal('push'), task: Id, tree: Tree, included: Included }),
  // `have` is the snapshot that the result grew from. A node that lacks it gets the two trees alone.
  z.object({ op: z.literal('pull'), task: Id, wants: z.array(Oid).max(2), have: Oid.optional() }),
]);
const Offer = z.object({ has: z.boolean(), haves: z.array(Oid).max(100) });
const Done = z.object({});

interface Parts {
  journal: Journal;
  mesh: Mesh;
  directories: Directories;
  /** Where this node's own stores are. */
  stores: string;
  settings: { maxTreeMiB: number };
}

/** Moves git objects between nodes, each transfer on a stream of its own. Only what the other end lacks is sent. */
export class Courier {
  readonly #parts: Parts;
  readonly #uncollected = new Map<string, Changes>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.mesh.on('online', () => {
      for (const [id, changes] of [...this.#uncollected]) void this.collect(id, changes);
    });
  }

  get maxBytes(): number {
    return this.#parts.settings.maxTreeMiB * MIB;
  }

  /** Where a task's tree came from, if that was this node. A group's children share its own. */
  sourceOf(id: string): Source | undefined {
    const record = this.#parts.journal.find(id);
    return record?.notes.source ?? (record?.task.parent === undefined ? undefined : this.sourceOf(record.task.parent));
  }

  /** Sends what a turn needs before it can start: its tree, and the files that go beside it. */
  async deliver(id: string, turn: Turn, signal: AbortSignal): Promise<void> {
    const source = this.sourceOf(id);
    const { tree } = turn;
    if (!source || !tree) return;
    const store = this.storeOf(tree);
    await this.#exchange(id, signal, async (exchange) => {
      exchange.say({ op: 'push', task: id, tree, included: readIncluded(source.root, tree.include) });
      const offer = await exchange.hear(Offer);
      if (offer.has) return;
      const haves = offer.haves.filter((oid) => store.has(oid));
      const total = await store.sizeOf([tree.commit], haves);
      if (total > this.maxBytes) {
        const sizes = `${formatBytes(total)} with its history, over the limit of ${formatBytes(this.maxBytes)}`;
        throw new MeshError(
          'too_large',
          `The repository comes to ${sizes}. Raise "maxTreeMiB" on both nodes, or work in a shallow clone.`,
        );
      }
      await Promise.all([
        exchange.sendPack(store.pack([tree.commit], haves), this.#progress(id, 'out', total)),
        exchange.hear(Done),
      ]);
    });
  }

  /** The store that holds a result, which is fetched first if need be. */
  async fetch(id: string, changes: Changes): Promise<Store> {
    const tree = this.sourceOf(id)?.tree;
    const sha256 = isSha256(changes.commit);
    const store = tree
      ? this.storeOf(tree)
      : new Store(join(this.#parts.stores, sha256 ? 'others-sha256' : 'others')).create(sha256);
    const wants = tree ? [changes.commit] : [changes.from, changes.to];
    await exclusively(`${store.dir}/${changes.commit}`, async () => {
      if (!wants.every((oid) => store.has(oid))) {
        await this.#exchange(id, undefined, async (exchange) => {
          exchange.say({ op: 'pull', task: id, wants, have: tree && changes.base });
          await exchange.hear(Done);
          await store.unpack(exchange.receivePack(this.maxBytes, this.#progress(id, 'back')), true);
        });
        await store.git.run(['rev-list', '--no-walk', ...wants, changes.from, changes.to]);
      }
      for (const oid of wants) store.keep(oid);
    });
    return store;
  }

  /** Fetches a result of this node's own task as it ends, so that it can be applied with the peer offline. */
  async collect(id: string, changes: Changes): Promise<void> {
    this.#uncollected.delete(id);
    const { journal, mesh } = this.#parts;
    if (changes.files === 0 || !mesh.isSelf(journal.find(id)?.task.callerId)) return;
    // Any other failure is met again, and reported, by `diff` or `apply`.
    await this.fetch(id, changes).catch(
      (error: unknown) => codeOf(error) === 'disconnected' && this.#uncollected.set(id, changes),
    );
  }

  /** Lets go of this node's snapshots and results that nothing has used since `time`. */
  async expire(time: number): Promise<void> {
    for (const dir of subfolders(this.#parts.stores)) {
      await exclusively(
        dir,
        async () => (await new Store(dir).expire(time)) || rm(dir, { recursive: true, force: true }),
      );
    }
  }

  storeOf(tree: Tree): Store {
    return new Store(join(this.#parts.stores, tree.store));
  }

  /** The running node's side of both. */
  async serve(callerId: string, stream: Duplex): Promise<void> {
    const { mesh, directories } = this.#parts;
    const exchange = new Exchange(stream);
    try {
      if (!mesh.isSelf(callerId) && mesh.membership.roleOf(callerId) !== 'member')
        throw new MeshError('forbidden', 'Only members may send or fetch files.');
      const request = await exchange.hear(Request);
      if (request.op === 'push') await this.#receive(callerId, request, exchange);
      else {
        const { task, wants, have } = request;
        const store = directories.resultStore(task);
        exchange.say({});
        await exchange.sendPack(store.pack(wants, have && store.has(have) ? [have] : []));
      }
      await exchange.finish();
    } catch (error) {
      await exchange.finish(error);
    }
  }

  async #receive(
    callerId: string,
    { task, tree, included }: z.infer<typeof Request> & { op: 'push' },
    exchange: Exchange,
  ): Promise<void> {
    const { directories } = this.#parts;
    const cache = directories.checkouts.cache(callerId, tree.project);
    directories.holdIncluded(task, included);
    // One at a time, so that a fan-out to several agents here sends the tree once.
    await exclusively(cache.dir, async () => {
      const has = cache.create(isSha256(tree.commit), { shallow: tree.shallow }).has(tree.commit);
      exchange.say({ has, haves: cache.latest() });
      if (!has) await cache.unpack(exchange.receivePack(this.maxBytes), false);
      cache.keep(tree.commit);
      if (!has) exchange.say({});
    });
  }

  async #exchange(
    id: string,
    signal: AbortSignal | undefined,
    talk: (exchange: Exchange) => Promise<void>,
  ): Promise<void> {
    const exchange = new Exchange(await this.#open(id));
    const close = () => exchange.close();
    signal?.addEventListener('abort', close);
    try {
      signal?.throwIfAborted();
      await talk(exchange);
    } catch (cause) {
      if (cause instanceof MeshError && cause.code !== 'internal') throw cause;
      throw new MeshError('workspace', `The transfer of files failed: ${messageOf(cause)}`, { cause });
    } finally {
      signal?.removeEventListener('abort', close);
      close();
    }
  }

  async #open(id: string): Promise<Duplex> {
    const { journal, mesh } = this.#parts;
    const { peerId, peer, callerId } = journal.get(id).task;
    if (mesh.isSelf(peerId)) {
      const [near, far] = duplexPair();
      near.once('close', () => far.destroy());
      void this.serve(callerId, far);
      return near;
    }
    const stream = await mesh
      .link(peerId)
      ?.wire.open('data')
      .catch(() => undefined);
    if (!stream)
      throw new MeshError(
        'disconnected',
        `${peer} is offline, and has files that this node has not fetched. Try again when it is back.`,
      );
    return stream;
  }

  /** A transfer that is over within a moment is not worth an event. */
  #progress(id: string, way: 'out' | 'back', total?: number): (bytes: number) => void {
    let told = Date.now();
    return (bytes) => {
      if (Date.now() - told < PROGRESS_MS || !this.#parts.journal.find(id)?.pending.length) return;
      told = Date.now();
      this.#parts.journal.append(id, { type: 'transfer', way, bytes, total: total && Math.max(total, bytes) });
    };
  }
}
