import { LRUCache } from 'lru-cache';
import { type Database, Stored } from '../base/database.ts';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { mergeAddresses } from './addresses.ts';
import type { Card } from './card.ts';
import { QUERY_INTERVAL_MS } from './discovery.ts';

const SAVE_DELAY_MS = 200;

interface Entry {
  addresses: string[];
  /** Known to lead to the node, which cannot see them itself: the published port of its container. */
  recorded?: string[];
  relay?: boolean;
  card?: Card;
  disabled?: boolean;
  seenAt?: number;
}

export interface Stranger {
  name: string;
  address: string;
}

/** What this node knows of others besides their membership. None of it grants anything. */
export class Directory {
  /** Nodes that were seen on the network lately and do not belong. */
  readonly strangers = new LRUCache<string, Stranger>({ max: 256, ttl: QUERY_INTERVAL_MS * 3 });
  /** Why the last attempt to reach a node failed. */
  readonly problems = new Map<string, string>();
  readonly #stored: Stored<Record<string, Entry>>;
  /** Hearsay is kept apart, so that it cannot push out an address that has worked. */
  readonly #rumours = new LRUCache<string, string[]>({ max: 5000 });
  readonly #log: Log;
  #timer?: NodeJS.Timeout;

  constructor(db: Database, log: Log) {
    this.#stored = new Stored<Record<string, Entry>>(db, 'peers', {});
    this.#log = log;
  }

  get(id: string): Entry {
    this.#stored.value[id] ??= { addresses: [] };
    return this.#stored.value[id];
  }

  addressesOf(id: string): string[] {
    const rumours = this.#rumours.get(id) ?? [];
    const { addresses: own = [], recorded } = this.#stored.value[id] ?? {};
    return mergeAddresses(recorded, own.slice(0, 1), rumours.slice(0, 6), own, rumours);
  }

  isRelay(id: string): boolean {
    return this.#stored.value[id]?.relay === true;
  }

  /** Returns whether any of the addresses was new. */
  hear(id: string, addresses: string[]): boolean {
    const known = this.addressesOf(id);
    this.#rumours.set(id, mergeAddresses(addresses, this.#rumours.get(id)));
    return addresses.some((address) => !known.includes(address));
  }

  /** Saved shortly after, since forty links can come up at once. */
  update(id: string, changes: Partial<Entry>): void {
    Object.assign(this.get(id), changes);
    this.#timer ??= setTimeout(() => this.saveQuietly(), SAVE_DELAY_MS);
  }

  forget(id: string): void {
    delete this.#stored.value[id];
    this.problems.delete(id);
  }

  save(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#stored.set(this.#stored.value);
  }

  saveQuietly(): void {
    try {
      this.save();
    } catch (error) {
      this.#log.warn({}, `Cannot save the peers' addresses: ${messageOf(error)}`);
    }
  }
}
