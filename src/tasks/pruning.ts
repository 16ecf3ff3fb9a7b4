import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Tasks } from './tasks.ts';

const DAY_MS = 24 * 3_600_000;
const CHUNK = 200;

/** Deletes the tasks that ended more than `days` ago, a few at a time. Returns how many. */
export async function prune(tasks: Tasks, days: number, signal: AbortSignal): Promise<number> {
  let count = 0;
  while (!signal.aborted) {
    tasks.journal.flush();
    const ids = tasks.journal.store.expiredIds(Date.now() - days * DAY_MS, CHUNK);
    await tasks.delete(ids);
    count += ids.length;
    if (ids.length < CHUNK) break;
    await yieldToOthers();
  }
  return count;
}
