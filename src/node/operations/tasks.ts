import * as z from 'zod';
import { within } from '../../base/async.ts';
import { MAX_SECONDS } from '../../base/limits.ts';
import { findOnPeers, locate, locateCurrent } from '../../tasks/lookup.ts';
import { nextBatch, until } from '../../tasks/reading.ts';
import type { TaskRecord } from '../../tasks/record.ts';
import { isOpen } from '../../tasks/state.ts';
import { Answer, Batch, Id, Task, TaskState } from '../../tasks/task.ts';
import { Delegation, delegate, FollowUp, followUp, Started } from '../delegation.ts';
import { type Context, operation } from '../operation.ts';
import { ShownTask, showTask } from '../shown-task.ts';

const CANCEL_WAIT_MS = 15_000;

export const Named = z.object({ id: z.string().min(1).max(64).describe("A task's id, or enough of its start") });

const WithText = z.boolean().default(true).describe('Whether to read the answer. Otherwise `text` is empty');

export const TaskQuery = z.object({
  limit: z.int().min(1).max(1000).default(50),
  before: z.string().optional().describe('Only tasks older than this one, for the next page'),
  open: z.boolean().optional().describe('Only tasks that have not ended'),
  states: z.array(TaskState).optional(),
  search: z.string().max(200).optional().describe('Text in the id, title or target'),
  children: z.boolean().optional().describe('Include the children of other tasks'),
  parent: Id.optional().describe('Only the children of this task'),
});

export const current = (prefix: string, { node }: Context): Promise<string> => locateCurrent(node.tasks, prefix);

/** Waits for `ready`, but no longer than `ms`. */
async function awaitTask(id: string, ms: number, ready: (record: TaskRecord) => boolean, context: Context) {
  const { journal } = context.node.tasks;
  const done = new AbortController();
  context.call.signal.addEventListener('abort', () => done.abort(context.call.signal.reason));
  const holds = () => {
    const record = journal.find(id);
    return !record || ready(record);
  };
  await within(ms, until(journal, id, holds, done.signal)).finally(() => done.abort());
  return showTask(context.node.tasks, id);
}

export const taskOperations = {
  delegate: operation({
    summary: 'Start a task. Returns once it is stored on this node',
    access: 'owner',
    input: Delegation,
    output: Started,
    run: delegate,
  }),

  send: operation({
    summary: 'Add a turn to a task, in the same session',
    access: 'owner',
    input: FollowUp.extend(Named.shape),
    output: Started,
    run: async (input, context) => followUp(await current(input.id, context), input, context),
  }),

  events: operation({
    summary: "A task's next events, as soon as there are any",
    access: 'owner',
    input: Named.extend({ after: z.int().min(0).default(0) }),
    output: Batch,
    run: async ({ id, after }, { node: { tasks }, call }) =>
      nextBatch(tasks.journal, await locate(tasks, id), after, call.signal),
  }),

  show: operation({
    summary: 'A task as it stands',
    access: 'owner',
    input: Named.extend({ text: WithText }),
    output: ShownTask,
    run: async ({ id, text }, context) => showTask(context.node.tasks, await current(id, context), text),
  }),

  wait: operation({
    summary: 'A task once it has ended, or as it stands when the time is up',
    access: 'owner',
    input: Named.extend({
      timeout: z.number().min(0).max(MAX_SECONDS).default(MAX_SECONDS).describe('Seconds'),
      orWaiting: z.boolean().optional().describe('Also return when it waits for a person'),
    }),
    output: ShownTask,
    async run({ id, timeout, orWaiting }, context) {
      const ready = (record: TaskRecord) => !isOpen(record) || (orWaiting === true && record.task.state === 'waiting');
      return awaitTask(await current(id, context), timeout * 1000, ready, context);
    },
  }),

  cancel: operation({
    summary: 'Stop a task. If its node is unreachable, it is told when it returns',
    access: 'owner',
    input: Named.extend({ turn: Id.optional().describe('Default: every turn that has not ended') }),
    output: ShownTask,
    async run({ id: prefix, turn }, context) {
      const id = await current(prefix, context);
      const turns = context.node.tasks.journal
        .get(id)
        .pending.map((open) => open.id)
        .filter((open) => open === (turn ?? open));
      context.node.tasks.cancel(id, { turns });
      const settled = ({ pending, unreachable }: TaskRecord) =>
        unreachable || !pending.some((open) => turns.includes(open.id));
      return awaitTask(id, CANCEL_WAIT_MS, settled, context);
    },
  }),

  answer: operation({
    summary: "Approve or deny a task's open permission request",
    access: 'owner',
    input: Answer.extend(Named.shape),
    output: ShownTask,
    async run({ id: prefix, ...answer }, context) {
      const id = await current(prefix, context);
      await context.node.tasks.answer(id, answer, context.caller.name);
      return showTask(context.node.tasks, id);
    },
  }),

  tasks: operation({
    summary: 'The tasks that were started, run or watched here, newest first',
    access: 'owner',
    input: TaskQuery.extend({
      mesh: z.boolean().optional().describe('Add those that online peers have'),
      text: WithText,
    }),
    output: z.object({ tasks: z.array(Task) }),
    async run({ mesh, text, ...query }, { node: { tasks } }) {
      const remote = mesh ? await findOnPeers(tasks, query) : [];
      tasks.journal.flush();
      const own = tasks.journal.store.listIds(query).map((id) => tasks.describe(id, text));
      const others = remote.filter(({ id }) => !tasks.journal.find(id)).map((task) => ({ ...task, text: '' }));
      const all = others.length > 0 ? [...own, ...others].sort((a, b) => b.createdAt - a.createdAt) : own;
      return { tasks: all.slice(0, query.limit) };
    },
  }),
};
