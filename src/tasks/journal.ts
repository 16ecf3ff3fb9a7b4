import { EventEmitter } from 'node:events';
import { LRUCache } from 'lru-cache';
import { mergeChunks } from '../acp/updates.ts';
import { ignore } from '../base/async.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { MIB } from '../base/limits.ts';
import type { Notes, TaskRecord } from './record.ts';
import { applyEvent, isOpen } from './state.ts';
import type { Batch, TaskEvent, Turn } from './task.ts';
import type { Row, TaskStore, Write } from './task-store.ts';

const PAGE_CHARS = 256 * 1024;
const BATCH_BYTES = MIB;
const TAIL_CHARS = 16 * 1024;
const NOTE_DELAY_MS = 50;
const MOST_ABSENT = 1000;
const RETRY_MS = 1000;

interface Entry extends Row {
  unstored: TaskEvent[];
  /** The task as readers may see it. */
  stored: { seq: number; open: boolean };
  /** The latest stored events, so that a reader who keeps up costs no query. */
  tail: TaskEvent[];
  tailChars: number;
  /** Every turn's id, with its content until it ends. Read from the store on first use. */
  turns?: Map<string, Turn | undefined>;
}

function paginate(events: TaskEvent[], last: number): Write['pages'] {
  const pages: Write['pages'] = [];
  let seq = last - events.length;
  let page = '';
  for (const event of events) {
    const json = JSON.stringify(event);
    // A prompt stays with the event after it, so that no reader sees it without its acceptance.
    page += `${page === '' ? '[' : ','}${json}`;
    seq += 1;
    if (seq < last && (page.length < PAGE_CHARS || event.type === 'prompt')) continue;
    pages.push({ last: seq, json: `${page}]` });
    page = '';
  }
  return pages;
}

/**
 * Every task's numbered events. Appends take effect in memory at once, and all of one turn of the
 * event loop are stored in one transaction. Readers and `stored` listeners see only what is stored.
 */
export class Journal extends EventEmitter<{ stored: [TaskRecord, TaskEvent[]]; failure: [MeshError] }> {
  readonly store: TaskStore;
  /** Set while the disk refuses writes. They are kept and tried again. */
  failure?: MeshError;
  readonly #active = new Map<string, Entry>();
  readonly #recent = new LRUCache<string, Entry>({ max: 256 });
  /** A new task's id is looked up several times before it exists. */
  readonly #absent = new Set<string>();
  readonly #dirty = new Set<Entry>();
  readonly #watchers = new Map<string, Set<() => void>>();
  #commit?: PromiseWithResolvers<void>;
  #timer?: NodeJS.Timeout;

  constructor(store: TaskStore) {
    super();
    this.store = store;
  }

  create(record: TaskRecord): void {
    const entry = this.#enter({ key: this.store.nextKey(), record });
    entry.turns = new Map();
    this.#absent.delete(record.task.id);
    this.#touch(entry);
  }

  /** The live record. Hold the id across a wait, not this. */
  find(id: string): TaskRecord | undefined {
    return this.#find(id)?.record;
  }

  get(id: string): TaskRecord {
    return this.#get(id).record;
  }

  /** Whether the task is open. Unlike `find`, it reads nothing from the store. */
  isActive(id: string): boolean {
    const entry = this.#active.get(id);
    return entry !== undefined && isOpen(entry.record);
  }

  append(id: string, event: TaskEvent): void {
    const entry = this.#get(id);
    const previous = entry.unstored.at(-1);
    if (event.type === 'update' && previous?.type === 'update') {
      if (mergeChunks(previous.update, event.update, PAGE_CHARS)) return;
    }
    if (event.type === 'prompt') this.#turns(entry).set(event.turn.id, event.turn);
    if (event.type === 'end') entry.turns?.set(event.turn, undefined);
    applyEvent(entry.record, event);
    entry.unstored.push(event);
    this.#touch(entry);
    void this.stored();
  }

  /** Notes ride along with the next events, or follow shortly. Await `stored` to be sure of one. */
  note(id: string, notes: Notes): void {
    const entry = this.#get(id);
    Object.assign(entry.record.notes, notes);
    this.#touch(entry);
    this.#timer ??= setTimeout(() => this.flush(), NOTE_DELAY_MS);
  }

  hasTurn(id: string, turn: string): boolean {
    return this.#turns(this.#get(id)).has(turn);
  }

  /** The content of a turn that has not ended, with what is left of its time limit. */
  turn(id: string, turn: string): Turn {
    const entry = this.#get(id);
    const content = this.#turns(entry).get(turn);
    if (!content) throw new MeshError('not_found', `Task ${id} has no open turn ${turn}.`);
    const { notes, task, pending } = entry.record;
    if (!content.timeout || !notes.waited || task.peerId === undefined || task.turns !== pending.length) return content;
    return { ...content, timeout: Math.max(0.001, content.timeout - notes.waited) };
  }

  /** Resolves once everything so far is stored. */
  stored(): Promise<void> {
    if (this.#dirty.size === 0) return Promise.resolve();
    if (!this.#commit) {
      this.#commit = Promise.withResolvers();
      this.#commit.promise.catch(ignore);
      if (!this.failure) setImmediate(() => this.flush());
    }
    return this.#commit.promise;
  }

  flush(): void {
    clearTimeout(this.#timer);
    const [entries, commit] = [[...this.#dirty], this.#commit];
    this.#timer = this.#commit = undefined;
    const now = Date.now();
    try {
      const writes = entries.map(({ key, record, unstored }) => {
        record.task.updatedAt = now;
        return { key, record, pages: paginate(unstored, record.seq) };
      });
      if (writes.length > 0) this.store.write(writes);
      this.failure = undefined;
      this.#dirty.clear();
      commit?.resolve();
      const events = entries.map((entry, i) => this.#advance(entry, writes[i]?.pages ?? []));
      // Listeners may append, so they run only once every entry is settled.
      queueMicrotask(() => entries.forEach(({ record }, i) => void this.#announce(record, events[i] ?? [])));
    } catch (cause) {
      const failure = new MeshError('storage', `Cannot write the task journal: ${messageOf(cause)}`, { cause });
      if (!this.failure) this.emit('failure', failure);
      this.failure = failure;
      this.#timer = setTimeout(() => this.flush(), RETRY_MS).unref();
      commit?.reject(failure);
    }
  }

  batch(id: string, after: number): Batch {
    const { key, stored, tail } = this.#get(id);
    const missing = stored.seq - after;
    if (missing <= 0) return { events: [], last: stored.seq, done: !stored.open };
    const events = missing <= tail.length ? tail.slice(-missing) : this.store.events(key, after, BATCH_BYTES);
    return { events, last: after + events.length, done: events.length === missing && !stored.open };
  }

  /** Calls `watcher` whenever events of this task are stored, until the returned function is called. */
  watch(id: string, watcher: () => void): () => void {
    const watchers = this.#watchers.get(id) ?? new Set();
    this.#watchers.set(id, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(id);
    };
  }

  /** Whether a reader at `after` has something to read, or nothing to wait for. */
  readable(id: string, after: number): boolean {
    const entry = this.#find(id);
    return !entry || entry.stored.seq !== after || (!entry.stored.open && entry.unstored.length === 0);
  }

  delete(ids: string[]): void {
    const entries = ids.flatMap((id) => this.#find(id) ?? []);
    this.store.delete(entries.map(({ key }) => key));
    for (const entry of entries) {
      this.#dirty.delete(entry);
      this.#active.delete(entry.record.task.id);
      this.#recent.delete(entry.record.task.id);
      this.#announce(entry.record, []);
    }
  }

  #advance(entry: Entry, pages: Write['pages']): TaskEvent[] {
    const { record, unstored } = entry;
    const chars = pages.reduce((sum, { json }) => sum + json.length, 0);
    if (entry.tailChars + chars > TAIL_CHARS) Object.assign(entry, { tail: [], tailChars: 0 });
    if (chars <= TAIL_CHARS)
      Object.assign(entry, { tail: entry.tail.concat(unstored), tailChars: entry.tailChars + chars });
    entry.unstored = [];
    entry.stored = { seq: record.seq, open: isOpen(record) };
    if (!entry.stored.open) {
      this.#active.delete(record.task.id);
      this.#recent.set(record.task.id, entry);
    }
    return unstored;
  }

  #announce(record: TaskRecord, events: TaskEvent[]): void {
    for (const watcher of this.#watchers.get(record.task.id) ?? []) watcher();
    if (events.length > 0) this.emit('stored', record, events);
  }

  #turns(entry: Entry): Map<string, Turn | undefined> {
    entry.turns ??= new Map(
      this.store.promptPages(entry.key).flatMap((event) => {
        if (event.type !== 'prompt') return [];
        const open = entry.record.pending.some(({ id }) => id === event.turn.id);
        return [[event.turn.id, open ? event.turn : undefined]];
      }),
    );
    return entry.turns;
  }

  #touch(entry: Entry): void {
    this.#dirty.add(entry);
    this.#active.set(entry.record.task.id, entry);
  }

  #enter(row: Row): Entry {
    const stored = { seq: row.record.seq, open: isOpen(row.record) };
    const entry = { ...row, stored, unstored: [], tail: [], tailChars: 0 };
    (stored.open ? this.#active : this.#recent).set(row.record.task.id, entry);
    return entry;
  }

  #find(id: string): Entry | undefined {
    const entry = this.#active.get(id) ?? this.#recent.get(id);
    if (entry || this.#absent.has(id)) return entry;
    const row = this.store.load(id);
    if (row) return this.#enter(row);
    if (this.#absent.size >= MOST_ABSENT) this.#absent.clear();
    this.#absent.add(id);
    return undefined;
  }

  #get(id: string): Entry {
    const entry = this.#find(id);
    if (!entry) throw new MeshError('not_found', `There is no task ${id}. List them with: acpmesh tasks`);
    return entry;
  }
}
