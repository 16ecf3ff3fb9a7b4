import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Database } from '../base/database.ts';
import type { TaskState, TaskSummary, Usage } from './task.ts';

/** Rows read between two turns of the event loop, so that a report does not hold up running tasks. */
const SPAN = 1000;

// `updated` is never before `createdAt`, and spares old rows from being parsed.
const WITHIN = `key > ?1 AND key <= ?1 + ${SPAN} AND updated >= ?2`;

// A span leaves as one JSON text, since the driver is slow by the row and cuts text at a NUL.
const asList = (select: string) => `SELECT '[' || ifnull(group_concat(item), '') || ']' FROM (${select})`;

const SPENT = ['createdAt', 'kind', 'peerId', 'peer', 'agent', 'state', 'usage'] as const;

const SPENDING = asList(
  `SELECT json_extract(data, ${SPENT.map((field) => `'$.task.${field}'`).join()}) AS item FROM tasks WHERE ${WITHIN}`,
);

const STARTED = asList(`SELECT data -> '$.task' AS item FROM tasks
  WHERE ${WITHIN} AND parent IS NULL AND (?3 IS NULL OR lower(data ->> '$.task.caller') = lower(?3))`);

type Spent = [number, TaskSummary['kind'], string | null, string, string | null, TaskState, Usage | null];

/** What one task took, and where. */
export interface Spending {
  peerId: string;
  peer: string;
  agent: string;
  state: TaskState;
  usage: Usage | null;
}

/** Reports over every stored task. They read the tasks' own rows, so running a task writes nothing for them. */
export class TaskScans {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Visits each task that was given to an agent. A fan-out or debate is counted through its children. */
  async eachSpending(since: number, visit: (spending: Spending) => void): Promise<void> {
    for await (const span of this.#scan<Spent>(SPENDING, [since])) {
      for (const [createdAt, kind, peerId, peer, agent, state, usage] of span) {
        if (createdAt >= since && kind === 'task' && peerId && agent) visit({ peerId, peer, agent, state, usage });
      }
    }
  }

  /** The latest tasks that are not children: at least `limit` of them, if there are that many. */
  async started(since: number, caller: string | undefined, limit: number): Promise<TaskSummary[]> {
    const found: TaskSummary[] = [];
    for await (const span of this.#scan<TaskSummary>(STARTED, [since, caller ?? null])) {
      if (found.push(...span.filter(({ createdAt }) => createdAt >= since)) >= limit) break;
    }
    return found;
  }

  /** From the newest span to the oldest. */
  async *#scan<T>(sql: string, values: unknown[]): AsyncGenerator<T[]> {
    const statement = this.#db.prepare(sql).raw();
    const below = this.#db.prepare('SELECT ifnull(max(key), 0) FROM tasks WHERE key <= ?').raw();
    for (let from = Number.MAX_SAFE_INTEGER; ; ) {
      const [top] = below.get([from]) as [number];
      if (top === 0) return;
      from = top - SPAN;
      const [json] = statement.get([from, ...values]) as [string];
      yield JSON.parse(json) as T[];
      await yieldToOthers();
    }
  }
}
