import { MeshError } from '../base/errors.ts';
import { validate } from '../base/validate.ts';
import { newRecord } from './record.ts';
import type { TaskFilter } from './task-store.ts';
import type { Tasks } from './tasks.ts';
import { Found } from './wire.ts';

const ASK_MS = 3000;

export type Query = { prefix: string } | TaskFilter;

/** The tasks whose truth is on this node. */
export function findOwned(tasks: Tasks, query: Query): Found {
  const { journal } = tasks;
  journal.flush();
  const ids = 'prefix' in query ? journal.store.idsWithPrefix(query.prefix) : journal.store.listIds(query);
  const records = ids.filter((id) => tasks.owns(id)).map((id) => journal.get(id));
  return { tasks: records.map(({ task, notes }) => ({ ...task, attempt: notes.attempt ?? 0 })) };
}

/** Asks every online peer. Of a task that was tried in several places, the latest attempt is the one that counts. */
export async function findOnPeers({ mesh }: Tasks, query: Query): Promise<Found['tasks']> {
  if (mesh.membership.role !== 'member') return [];
  const signal = AbortSignal.timeout(ASK_MS);
  const answers = await Promise.allSettled(
    mesh.nodes().map(async ({ id, name }) => {
      const found = await mesh.link(id)?.rpc.call('host/find', query, signal);
      return found ? validate(Found, found, 'tasks').tasks.map((task) => ({ ...task, peerId: id, peer: name })) : [];
    }),
  );
  const found = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  return [...new Map(found.sort((a, b) => a.attempt - b.attempt).map((task) => [task.id, task])).values()];
}

function only<T>(prefix: string, matches: T[], idOf: (match: T) => string): T | undefined {
  const exact = matches.find((match) => idOf(match) === prefix);
  if (exact || matches.length <= 1) return exact ?? matches[0];
  throw new MeshError('ambiguous', `"${prefix}" fits several tasks: ${matches.map(idOf).join(', ')}`);
}

/** The id of the task that starts with `prefix`. One that only a peer knows is copied here. */
export async function locate(tasks: Tasks, prefix: string): Promise<string> {
  const { journal } = tasks;
  if (journal.find(prefix)) return prefix;
  journal.flush();
  const local = only(prefix, journal.store.idsWithPrefix(prefix), String);
  if (local) return local;

  const matches = (await findOnPeers(tasks, { prefix })).filter(({ id }) => id.startsWith(prefix));
  const found = only(prefix, matches, ({ id }) => id);
  if (!found)
    throw new MeshError(
      'not_found',
      `There is no task ${prefix} here or on an online peer. List them with: acpmesh tasks`,
    );
  const { id, kind, title, caller, callerId, peer, peerId, agent, createdAt } = found;
  if (!journal.find(id))
    journal.create(newRecord({ id, kind, title, caller, callerId, peer, peerId, agent }, {}, createdAt));
  await tasks.refresh(id);
  if (journal.get(id).seq > 0) return id;
  journal.delete([id]);
  throw new MeshError('unavailable', `${peer} has task ${prefix} but did not send it in time. Try again.`);
}
