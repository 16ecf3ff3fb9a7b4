import { closeSync, openSync } from 'node:fs';
import Sqlite from 'libsql';
import { codeOf, MeshError, messageOf } from './errors.ts';

export type Database = Sqlite.Database;

/** Each entry takes the database from the version of its index to the next. Only ever append. */
const MIGRATIONS = [
  `CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
   CREATE TABLE tasks (
     key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, parent TEXT,
     open INTEGER NOT NULL, updated INTEGER NOT NULL, data TEXT NOT NULL);
   CREATE INDEX tasks_open ON tasks (key) WHERE open = 1;
   CREATE INDEX tasks_parent ON tasks (parent) WHERE parent IS NOT NULL;
   CREATE TABLE events (position INTEGER PRIMARY KEY, data TEXT NOT NULL);
   CREATE TABLE audit (key INTEGER PRIMARY KEY, at INTEGER NOT NULL, data TEXT NOT NULL);
   CREATE INDEX audit_at ON audit (at);`,
];

/**
 * Opens and migrates the node's database. SQLite's exclusive lock is also what keeps a second node
 * out of the same home: the system drops it when the process dies, so it is never stale.
 */
export function openDatabase(path: string): Database {
  // SQLite gives its other files the mode of this one.
  closeSync(openSync(path, 'a', 0o600));
  const db = new Sqlite(path);
  try {
    db.exec('PRAGMA locking_mode = EXCLUSIVE');
    const [version] = db.prepare('PRAGMA user_version').raw().get() as [number];
    if (version > MIGRATIONS.length) {
      throw new MeshError('version_mismatch', `${path} was written by a newer acpmesh. Upgrade acpmesh to open it.`);
    }
    db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216');
    transact(db, () => {
      for (const migration of MIGRATIONS.slice(version)) db.exec(migration);
      db.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
    return db;
  } catch (error) {
    db.close();
    if (error instanceof MeshError) throw error;
    if (codeOf(error) === 'SQLITE_BUSY') throw new MeshError('already_running', `A node is already using ${path}.`);
    throw new MeshError('storage', `Cannot open ${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Unlike the driver's own wrapper, this keeps the first error when SQLite has already rolled back. */
export function transact(db: Database, work: () => void): void {
  db.exec('BEGIN');
  try {
    work();
    db.exec('COMMIT');
  } catch (error) {
    if (db.inTransaction) db.exec('ROLLBACK');
    throw error;
  }
}

/** One JSON value that outlives the process. */
export class Stored<T> {
  readonly #db: Database;
  readonly #name: string;
  #value: T;

  constructor(db: Database, name: string, initial: T) {
    this.#db = db;
    this.#name = name;
    const row = db.prepare('SELECT value FROM settings WHERE name = ?').raw().get(name) as [string] | undefined;
    this.#value = row ? (JSON.parse(row[0]) as T) : initial;
  }

  get value(): T {
    return this.#value;
  }

  /** `sync` also makes the value survive a power cut. */
  set(value: T, { sync = false } = {}): void {
    this.#db.prepare('REPLACE INTO settings VALUES (?, ?)').run(this.#name, JSON.stringify(value));
    this.#value = value;
    if (sync) this.#db.exec('PRAGMA wal_checkpoint');
  }
}
