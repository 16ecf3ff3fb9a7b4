import * as z from 'zod';
import { DebateDetails } from '../debate/schema.ts';
import { Task, TaskSummary } from '../tasks/task.ts';
import type { Tasks } from '../tasks/tasks.ts';

const DETAILS_MS = 5000;

const Descendant = TaskSummary.pick({ id: true, kind: true, state: true, title: true, peer: true, agent: true }).extend(
  {
    level: z.int().min(1).max(20).describe('1 for a child'),
  },
);
type Descendant = z.infer<typeof Descendant>;

/** What children add to a task. */
export const Details = DebateDetails.extend({
  results: z.array(Task).describe("A fan-out's tasks"),
  tree: z.array(Descendant).describe('What agents delegated, each task followed by its own children'),
}).partial();
type Details = z.infer<typeof Details>;

export const ShownTask = Task.extend({
  ...Details.shape,
  last: z.int().describe('The number of the latest event'),
  answerAfter: z.int().describe('Read events after this one to replay the latest turn'),
});
export type ShownTask = z.infer<typeof ShownTask>;

async function detailsFromPeer(tasks: Tasks, id: string, text: boolean): Promise<Details | undefined> {
  const link = tasks.mesh.link(tasks.journal.get(id).task.peerId);
  const answer = await link?.rpc
    .call('host/details', { id, text }, AbortSignal.timeout(DETAILS_MS))
    .catch(() => undefined);
  return Details.safeParse(answer).data;
}

/** Each task's children are known to the node that runs it. */
async function descendants(tasks: Tasks, parent: string): Promise<Descendant[]> {
  if (!tasks.journal.get(parent).task.children) return [];
  if (!tasks.owns(parent)) return (await detailsFromPeer(tasks, parent, false))?.tree ?? [];
  const branches = tasks
    .children(parent)
    .map(async ({ task: { id, kind, state, title, peer, agent } }) => [
      { id, kind, state, title, peer, agent, level: 1 },
      ...(await descendants(tasks, id)).map((one) => ({ ...one, level: one.level + 1 })),
    ]);
  return (await Promise.all(branches)).flat();
}

async function treeOf(tasks: Tasks, id: string): Promise<Descendant[] | undefined> {
  const tree = await descendants(tasks, id);
  // A group's own children are in its results or rounds.
  const plain = tasks.journal.get(id).task.kind === 'task' ? 0 : 1;
  return tree.some(({ level }) => level > plain) ? tree : undefined;
}

/** For a task whose truth is here. */
export const detailsOf = async (tasks: Tasks, id: string, text: boolean): Promise<Details> => ({
  tree: await treeOf(tasks, id),
  ...tasks.groups.details(id, text),
});

export async function showTask(tasks: Tasks, id: string, text = true): Promise<ShownTask> {
  const { kind, children } = tasks.journal.get(id).task;
  const owned = tasks.owns(id);
  const hasMore = kind !== 'task' || children;
  const gathered = hasMore && (owned ? { tree: await treeOf(tasks, id) } : await detailsFromPeer(tasks, id, text));
  // The text comes from what is stored, so the rest must not be ahead of it.
  tasks.journal.flush();
  const { seq, answerAfter } = tasks.journal.get(id);
  const own = owned && kind !== 'task' && tasks.groups.details(id, text);
  return { ...tasks.describe(id, text), ...gathered, ...own, last: seq, answerAfter };
}
