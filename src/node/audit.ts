import * as z from 'zod';
import { AUDIT_ACTIONS } from '../base/audit-actions.ts';
import { type Database, transact } from '../base/database.ts';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { isFounding } from '../mesh/records.ts';
import { Id, Name, type TaskEvent, type TaskSummary } from '../tasks/task.ts';
import type { TaskScans } from '../tasks/task-scans.ts';
import type { Tasks } from '../tasks/tasks.ts';

const KEPT_ENTRIES = 100_000;
const WHAT_CHARS = 2000;

export const AuditEntry = z.object({
  at: z.number(),
  by: Name.describe('The node whose user did it'),
  action: Name.describe(AUDIT_ACTIONS.join(', ')),
  what: z.string().max(WHAT_CHARS),
  task: Id.optional(),
  on: z.string().max(2000).optional().describe("The task's target, or its kind"),
  key: Name.optional().describe('The same on every node that has this entry'),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const AuditQuery = z.object({
  limit: z.int().min(1).max(10_000).default(50),
  since: z.number().default(0).describe('Only from this time on, in Unix milliseconds'),
  by: Name.optional().describe("Only what this node's user did"),
  action: z.enum(AUDIT_ACTIONS).optional(),
});
export type AuditQuery = z.infer<typeof AuditQuery>;

type Action = (typeof AUDIT_ACTIONS)[number];

const LIST = `SELECT data FROM audit WHERE at >= ?2
  AND (?3 IS NULL OR lower(data ->> '$.by') = lower(?3)) AND (?4 IS NULL OR data ->> '$.action' = ?4)
  ORDER BY at DESC LIMIT ?1`;

const about = ({ id, kind, peer, agent }: TaskSummary) => ({
  task: id,
  on: kind === 'task' ? [peer, agent].filter(Boolean).join('/') || 'pool' : kind,
});

/** Newest first. Of entries with one key, the first given is kept. */
export function latest(entries: AuditEntry[], limit: number): AuditEntry[] {
  const seen = new Set<string>();
  return entries
    .filter(({ key }) => key === undefined || (!seen.has(key) && seen.add(key)))
    .sort((a, b) => b.at - a.at)
    .slice(0, limit);
}

/**
 * Who did what. Tasks and membership records already say who made them, and are read where they are. Only the rest,
 * which happens at a person's pace, is written down here.
 */
export class Audit {
  readonly #db: Database;
  readonly #tasks: Tasks;
  readonly #scans: TaskScans;
  readonly #log: Log;

  constructor(db: Database, tasks: Tasks, scans: TaskScans, log: Log) {
    this.#db = db;
    this.#tasks = tasks;
    this.#scans = scans;
    this.#log = log;
    tasks.journal.on('stored', ({ task }, events) => {
      for (const event of events) this.#see(task, event);
    });
  }

  /** Notes something that this node's user has done. */
  record(action: Action, what = ''): void {
    const { mesh } = this.#tasks;
    this.#store({ at: Date.now(), by: mesh.nameOf(mesh.id), action, what });
  }

  async list(query: AuditQuery): Promise<AuditEntry[]> {
    const { limit, since, by, action } = query;
    this.#tasks.journal.flush();
    const rows = this.#db
      .prepare(LIST)
      .raw()
      .all([limit, since, by ?? null, action ?? null]) as [string][];
    const wanted = (entry: AuditEntry) =>
      entry.at >= since &&
      entry.action === (action ?? entry.action) &&
      entry.by.toLowerCase() === (by ?? entry.by).toLowerCase();
    const written = rows.map(([json]) => JSON.parse(json) as AuditEntry);
    return latest([...written, ...this.#membership().filter(wanted), ...(await this.#starts(query))], limit);
  }

  async #starts({ limit, since, by, action = 'started' }: AuditQuery): Promise<AuditEntry[]> {
    if (action !== 'started') return [];
    return (await this.#scans.started(since, by, limit)).map((task) => {
      return { at: task.createdAt, by: task.caller, action, what: task.title, ...about(task), key: task.id };
    });
  }

  #membership(): AuditEntry[] {
    const { mesh } = this.#tasks;
    return mesh.membership.records.flatMap((record) => {
      if (isFounding(record)) return [];
      const signed = { at: record.at, by: mesh.nameOf(record.by), key: record.sig };
      if (record.type === 'admit') return { ...signed, action: 'admitted', what: `${record.name} as a ${record.role}` };
      if (record.node === record.by) return { ...signed, action: 'left', what: 'the mesh' };
      return { ...signed, action: 'removed', what: mesh.nameOf(record.node) };
    });
  }

  #see(task: TaskSummary, event: TaskEvent): void {
    if (event.type === 'decision' && event.reason === 'person') {
      const { at, by = '', allowed, title: what, request } = event;
      this.#store({
        at,
        by,
        action: allowed ? 'approved' : 'denied',
        what,
        ...about(task),
        key: `${task.id}/${request}`,
      });
    } else if (event.type === 'prompt' && event.by !== task.caller) {
      const { at, by, turn } = event;
      this.#store({ at, by, action: 'continued', what: task.title, ...about(task), key: `${task.id}/${turn.id}` });
    }
  }

  /** What was done stays done, so a full disk is no reason to fail it. */
  #store(entry: AuditEntry): void {
    const data = JSON.stringify({ ...entry, what: entry.what.slice(0, WHAT_CHARS) });
    try {
      transact(this.#db, () => {
        this.#db.prepare('INSERT INTO audit (at, data) VALUES (?, ?)').run([entry.at, data]);
        this.#db.exec(`DELETE FROM audit WHERE key <= last_insert_rowid() - ${KEPT_ENTRIES}`);
      });
    } catch (error) {
      this.#log.error({ action: entry.action, by: entry.by }, `Cannot write to the audit trail: ${messageOf(error)}`);
    }
  }
}
