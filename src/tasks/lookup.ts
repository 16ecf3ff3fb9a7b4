import { MeshError } from '../base/errors.ts';
import { validate } from '../base/validate.ts';
import { newRecord } from './record.ts';
import { isOpen } from './state.ts';
import type { TaskFilter } from './task-store.ts';
import type { Tasks } from './tasks.ts';
import { Found } from './wire.ts';

const ASK_MS = 3000;

export type Query = { prefix: string } | { started: string } | TaskFilter;

/** The tasks whose truth is on this node. For `started`, the task's caller answers too. */
export function findOwned(tasks: Tasks, query: Query): Found {
  const { journal } = tasks;
  journal.flush();
  const search = () => {
    if ('started' in query) return journal.find(query.started) ? [query.started] : [];
    return 'prefix' in query ? journal.store.idsWithPrefix(query.prefix) : journal.store.listIds(query);
  };
  const records = search()
    .map((id) => journal.get(id))
    .filter(({ task }) => tasks.owns(task.id) || ('started' in query && tasks.mesh.isSelf(task.callerId)));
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
  if (journal.find(prefix)?.seq) return prefix;
  journal.flush();
  const local = only(prefix, journal.store.idsWithPrefix(prefix), String);
  if (local) return filled(tasks, local);

  const matches = (await findOnPeers(tasks, { prefix })).filter(({ id }) => id.startsWith(prefix));
  const found = only(prefix, matches, ({ id }) => id);
  if (!found)
    throw new MeshError(
      'not_found',
      `There is no task ${prefix} here or on an online peer. List them with: acpmesh tasks`,
    );
  const { id, kind, title, caller, callerId, peer, peerId, agent, createdAt, attempt } = found;
  // A copy would not learn where it goes, and would stand in its way if that is here.
  if (kind === 'task' && agent === undefined && found.state === 'queued')
    throw new MeshError(
      'unavailable',
      `Task ${prefix} is waiting on ${peer} for an agent. Until it starts, use it there.`,
    );
  if (!journal.find(id))
    journal.create(newRecord({ id, kind, title, caller, callerId, peer, peerId, agent }, { attempt }, createdAt));
  return filled(tasks, id);
}

/** A copy that has no events yet gets them, or is dropped. */
async function filled(tasks: Tasks, id: string): Promise<string> {
  if (tasks.journal.get(id).seq === 0) await tasks.refresh(id);
  const { seq, task } = tasks.journal.get(id);
  if (seq > 0) return id;
  tasks.forget(id);
  throw new MeshError('unavailable', `${task.peer} has task ${id} but did not send it in time. Try again.`);
}

/** Locates a task and brings it up to date. A copy of an attempt that its caller has given up makes way for the next. */
export async function locateCurrent(tasks: Tasks, prefix: string): Promise<string> {
  const id = await locate(tasks, prefix);
  const record = tasks.journal.get(id);
  if (isOpen(record) || (await tasks.refresh(id)) !== 'gone' || tasks.mesh.isSelf(record.task.callerId)) return id;
  const [latest] = await findOnPeers(tasks, { started: id });
  if (tasks.owns(id) || (latest?.attempt ?? 0) <= (tasks.journal.get(id).notes.attempt ?? 0)) return id;
  tasks.forget(id);
  return locate(tasks, id);
}
