import { type Database, transact } from '../base/database.ts';
import type { TaskRecord } from './record.ts';
import { isOpen } from './state.ts';
import type { TaskEvent } from './task.ts';

export interface Row {
  key: number;
  record: TaskRecord;
}

export interface Write extends Row {
  /** Runs of events as JSON arrays, each with the number of its last event. */
  pages: { last: number; json: string }[];
}

export interface TaskFilter {
  limit: number;
  open?: boolean;
  /** Only tasks older than this one. */
  before?: string;
  states?: string[];
  search?: string;
  cwd?: string;
  /** Include the children of fan-outs and debates. */
  children?: boolean;
  /** Only the children of this task. */
  parent?: string;
}

// A position is a task's key and an event's number in one integer, so events need no index.
const AT = '((?1 << 32) | ?2)';
const END = '((?1 + 1) << 32)';
const FILTER = `(?2 IS NULL OR key < (SELECT key FROM tasks WHERE id = ?2))
  AND (?3 IS NULL OR data ->> '$.task.state' IN (SELECT value FROM json_each(?3)))
  AND (?4 IS NULL OR instr(lower(id || ' ' || (data ->> '$.task.title') || ' '
    || ifnull(data ->> '$.task.peer', '') || '/' || ifnull(data ->> '$.task.agent', '')), lower(?4)))
  AND (?5 IS NULL OR data ->> '$.notes.cwd' = ?5)
  AND (?6 OR parent IS NULL) ORDER BY key DESC LIMIT ?1`;

const SQL = {
  insert: 'INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?)',
  update: 'UPDATE tasks SET open = ?, updated = ?, data = ? WHERE key = ?',
  append: `INSERT INTO events VALUES (${AT}, ?3)`,
  byId: 'SELECT key, data FROM tasks WHERE id = ?',
  byPrefix: "SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || '~' LIMIT 5",
  byParent: 'SELECT id FROM tasks WHERE parent = ? ORDER BY key',
  list: `SELECT id FROM tasks WHERE ${FILTER}`,
  listChildren: `SELECT id FROM tasks WHERE parent = ?7 AND ${FILTER}`,
  listOpen: `SELECT id FROM tasks WHERE open = 1 AND ${FILTER}`,
  expired: 'SELECT id FROM tasks WHERE open = 0 AND updated < ? AND parent IS NULL LIMIT ?',
  sizes: `SELECT position & 4294967295, octet_length(data) FROM events WHERE position > ${AT} AND position < ${END} LIMIT 1000`,
  pages: `SELECT data FROM events WHERE position > ${AT} AND position <= ((?1 << 32) | ?3)`,
  prompts: `SELECT data FROM events WHERE position > ${AT} AND position < ${END} AND instr(data, '"type":"prompt"')`,
  deleteTask: 'DELETE FROM tasks WHERE key = ?',
  deleteEvents: `DELETE FROM events WHERE position > ${AT} AND position < ${END}`,
  lastKey: 'SELECT ifnull(max(key), 0) FROM tasks',
};

/** Tasks and their events in SQLite. Everything is stored as JSON, which has no NUL for the driver to cut at. */
export class TaskStore {
  readonly #db: Database;
  readonly #sql: Record<keyof typeof SQL, ReturnType<Database['prepare']>>;
  #lastKey: number;
  #lastWritten: number;

  constructor(db: Database) {
    this.#db = db;
    const prepared = Object.entries(SQL).map(([name, sql]) => {
      const statement = db.prepare(sql);
      return [name, sql.startsWith('SELECT') ? statement.raw() : statement];
    });
    this.#sql = Object.fromEntries(prepared);
    [this.#lastKey] = this.#sql.lastKey.get([]) as [number];
    this.#lastWritten = this.#lastKey;
  }

  nextKey(): number {
    return ++this.#lastKey;
  }

  /** All or nothing. Must include every key handed out since the last write that is still in use. */
  write(writes: Write[]): void {
    transact(this.#db, () => {
      for (const { key, record, pages } of writes) {
        const { id, parent = null, updatedAt } = record.task;
        const values = [Number(isOpen(record)), updatedAt, JSON.stringify(record)];
        if (key > this.#lastWritten) this.#sql.insert.run([key, id, parent, ...values]);
        else this.#sql.update.run([...values, key]);
        for (const { last, json } of pages) this.#sql.append.run([key, last, json]);
      }
    });
    this.#lastWritten = this.#lastKey;
  }

  delete(keys: number[]): void {
    transact(this.#db, () => {
      for (const key of keys) {
        this.#sql.deleteEvents.run([key, 0]);
        this.#sql.deleteTask.run([key]);
      }
    });
  }

  load(id: string): Row | undefined {
    const row = this.#sql.byId.get([id]) as [number, string] | undefined;
    return row && { key: row[0], record: JSON.parse(row[1]) };
  }

  /** The events after `after`: as many pages as fit in `bytes`, and at least one. */
  events(key: number, after: number, bytes: number): TaskEvent[] {
    let last = after;
    let total = 0;
    for (const [end, size] of this.#sql.sizes.iterate([key, after]) as Iterable<[number, number]>) {
      total += size;
      if (total <= bytes || last === after) last = end;
    }
    const events = this.#parse(this.#sql.pages.all([key, after, last]));
    return events.slice(events.length - (last - after));
  }

  /** Every page that may hold a prompt. */
  promptPages(key: number): TaskEvent[] {
    return this.#parse(this.#sql.prompts.all([key, 0]));
  }

  idsWithPrefix(prefix: string): string[] {
    return this.#ids('byPrefix', [prefix]);
  }

  childIds(parent: string): string[] {
    return this.#ids('byParent', [parent]);
  }

  expiredIds(before: number, limit: number): string[] {
    return this.#ids('expired', [before, limit]);
  }

  /** Newest first. */
  listIds({ limit, open, before, states, search, cwd, children, parent }: TaskFilter): string[] {
    const filters = [before, states && JSON.stringify(states), search, cwd].map((value) => value ?? null);
    if (parent !== undefined) return this.#ids('listChildren', [limit, ...filters, 1, parent]);
    return this.#ids(open ? 'listOpen' : 'list', [limit, ...filters, Number(children ?? false)]);
  }

  #ids(query: keyof typeof SQL, values: unknown[]): string[] {
    return (this.#sql[query].all(values) as [string][]).flat();
  }

  #parse(rows: unknown[]): TaskEvent[] {
    return (rows as [string][]).flatMap(([json]) => JSON.parse(json) as TaskEvent[]);
  }
}
