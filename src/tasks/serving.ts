import { MeshError } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import { nextBatch, until } from './reading.ts';
import { isOpen } from './state.ts';
import type { Batch } from './task.ts';
import type { Requester, Tasks } from './tasks.ts';
import type { Submit } from './wire.ts';

/** A quick turn is answered in the same message that accepts it. */
const LINGER_MS = 5;

/** The running node's side of `RemoteHost`. A peer sees only tasks whose truth is here. */
export function ownedRecord(tasks: Tasks, id: string) {
  const record = tasks.journal.find(id);
  if (record && tasks.owns(id)) return record;
  const name = tasks.mesh.nameOf(tasks.mesh.id);
  throw new MeshError('not_found', `${name} does not have task ${shortId(id)}. It may have been pruned.`);
}

export async function serveSubmit(
  tasks: Tasks,
  { id, turn, start, after }: Submit,
  by: Requester,
): Promise<Batch & { agent?: string }> {
  const { journal, mesh } = tasks;
  if (start?.attempt) await serveForget(tasks, id, start.attempt - 1, by);
  if (start && !journal.find(id)) {
    const on = { peerId: mesh.id, peer: mesh.nameOf(mesh.id), agent: start.agent };
    tasks.start({ id, turn, by, on, notes: { attempt: start.attempt, routed: start.routed } });
  } else {
    ownedRecord(tasks, id);
    tasks.prompt(id, turn, by);
  }
  await tasks.commit(id, turn.id);
  await new Promise<void>((resolve) => {
    const answer = () => {
      clearTimeout(timer);
      unwatch();
      resolve();
    };
    const timer = setTimeout(answer, LINGER_MS);
    const unwatch = journal.watch(id, () => isOpen(journal.get(id)) || answer());
  });
  return { ...journal.batch(id, after), agent: journal.get(id).task.agent };
}

export function serveRead(
  tasks: Tasks,
  id: string,
  after: number,
  wait: boolean,
  signal: AbortSignal,
): Batch | Promise<Batch> {
  ownedRecord(tasks, id);
  return wait ? nextBatch(tasks.journal, id, after, signal) : tasks.journal.batch(id, after);
}

export function serveCancel(tasks: Tasks, id: string, turns: string[], keep?: boolean): { unknown: string[] } {
  if (!tasks.journal.find(id) || !tasks.owns(id)) return { unknown: turns };
  tasks.cancel(id, { turns, keep });
  return { unknown: turns.filter((turn) => !tasks.journal.hasTurn(id, turn)) };
}

/** Stops and deletes what this node has of a task up to that attempt, since its caller has moved on. */
export async function serveForget(tasks: Tasks, id: string, attempt: number, by: Requester): Promise<void> {
  const { journal } = tasks;
  const stale = () => {
    const record = journal.find(id);
    return record?.task.callerId === by.id && (record.notes.attempt ?? 0) <= attempt ? record : undefined;
  };
  if (stale() && tasks.owns(id)) {
    tasks.cancel(id);
    await until(journal, id, () => !stale()?.pending.length);
    if (stale()) await tasks.local.discard(id);
  }
  if (stale()) tasks.forget(id);
}
