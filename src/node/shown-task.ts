import * as z from 'zod';
import { DebateDetails } from '../debate/schema.ts';
import { Task } from '../tasks/task.ts';
import type { Tasks } from '../tasks/tasks.ts';

const DETAILS_MS = 5000;

/** What a group adds to a task. */
export const Details = DebateDetails.extend({ results: z.array(Task).describe("A fan-out's tasks") }).partial();

export const ShownTask = Task.extend({
  ...Details.shape,
  last: z.int().describe('The number of the latest event'),
  answerAfter: z.int().describe('Read events after this one to replay the latest turn'),
});
export type ShownTask = z.infer<typeof ShownTask>;

async function detailsFromPeer(tasks: Tasks, id: string, text: boolean): Promise<z.infer<typeof Details> | undefined> {
  const link = tasks.mesh.link(tasks.journal.get(id).task.peerId);
  const answer = await link?.rpc
    .call('host/details', { id, text }, AbortSignal.timeout(DETAILS_MS))
    .catch(() => undefined);
  return Details.safeParse(answer).data;
}

export async function showTask(tasks: Tasks, id: string, text = true): Promise<ShownTask> {
  const isGroup = tasks.journal.get(id).task.kind !== 'task';
  const remote = isGroup && !tasks.owns(id) ? await detailsFromPeer(tasks, id, text) : undefined;
  // The text comes from what is stored, so the rest must not be ahead of it.
  tasks.journal.flush();
  const { seq, answerAfter } = tasks.journal.get(id);
  const details = isGroup && tasks.owns(id) ? tasks.groups.details(id, text) : remote;
  return { ...tasks.describe(id, text), ...details, last: seq, answerAfter };
}
