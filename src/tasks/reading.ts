import { chunkText } from '../acp/updates.ts';
import type { Journal } from './journal.ts';
import type { Batch } from './task.ts';

/** Resolves once `ready` holds. It is checked now, and whenever the task's events are stored. */
export function until(journal: Journal, id: string, ready: () => boolean, signal?: AbortSignal): Promise<void> {
  if (ready()) return Promise.resolve();
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      unwatch();
      reject(signal?.reason);
    };
    const unwatch = journal.watch(id, () => {
      if (!ready()) return;
      unwatch();
      signal?.removeEventListener('abort', abort);
      resolve();
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** The events after `after`, as soon as there are any, or none if the task has ended. */
export async function nextBatch(journal: Journal, id: string, after: number, signal?: AbortSignal): Promise<Batch> {
  await until(journal, id, () => journal.readable(id, after), signal);
  return journal.batch(id, after);
}

/** The latest turn's answer so far. It is never stored whole, which would cost its length at every chunk. */
export function answerOf(journal: Journal, id: string): string {
  let text = '';
  for (let after = journal.get(id).answerAfter; ; ) {
    const { events, last, done } = journal.batch(id, after);
    for (const event of events) if (event.type === 'update') text += chunkText(event.update) ?? '';
    if (done || events.length === 0) return text;
    after = last;
  }
}

/** It may read the whole task, so it is for rare paths. */
export function hasStoredTurn(journal: Journal, id: string, turn: string): boolean {
  for (let batch = journal.batch(id, 0); batch.events.length > 0; batch = journal.batch(id, batch.last)) {
    if (batch.events.some((event) => event.type === 'prompt' && event.turn.id === turn)) return true;
  }
  return false;
}
