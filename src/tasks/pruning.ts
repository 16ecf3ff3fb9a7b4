import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Tasks } from './tasks.ts';

const DAY_MS = 24 * 3_600_000;
const CHUNK = 200;

/** Deletes the tasks that ended more than `days` ago, a few at a time, and the git objects that only they used. Returns how many. */
export async function prune(tasks: Tasks, days: number, signal: AbortSignal): Promise<number> {
  const before = Date.now() - days * DAY_MS;
  let count = 0;
  while (!signal.aborted) {
    tasks.journal.flush();
    const ids = tasks.journal.store.expiredIds(before, CHUNK);
    await tasks.delete(ids);
    count += ids.length;
    if (ids.length < CHUNK) break;
    await yieldToOthers();
  }
  // An open task may be older than that, and its files are still needed.
  const oldest = tasks.open().reduce((time, { task }) => Math.min(time, task.createdAt - DAY_MS), before);
  await tasks.local.expire(oldest);
  await tasks.courier.expire(oldest);
  return count;
}
