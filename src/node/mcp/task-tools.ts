import * as z from 'zod';
import { MeshError } from '../../base/errors.ts';
import { changesText, count } from '../../base/figures.ts';
import { covers } from '../../base/policy.ts';
import { Task } from '../../tasks/task.ts';
import { MeshAgent } from '../operations/mesh.ts';
import { resultOperations } from '../operations/results.ts';
import { Named } from '../operations/tasks.ts';
import { historyOf } from './history.ts';
import { PAGE_CHARS, Report, reportOf } from './report.ts';
import { READS, reachable, resultOf, tool } from './tool.ts';
import { WAIT_SECONDS } from './waiting.ts';

const LISTED = 20;
const WRITTEN = 200;

const offset = z.int().min(0).default(0).describe('The `next` of the last call, to read on');
const next = z.number().optional().describe('There is more. Pass this as `offset`');
const readOn = (from: number | undefined) =>
  from === undefined ? '' : `\n[There is more. Call again with the offset ${from}.]`;

const Agents = z.object({
  agents: z.array(
    MeshAgent.pick({
      target: true,
      description: true,
      tags: true,
      slots: true,
      running: true,
      queued: true,
      health: true,
      problem: true,
      online: true,
      enabled: true,
    }),
  ),
});
const History = z.object({
  tasks: z.array(Task.pick({ id: true, kind: true, state: true, title: true, peer: true, agent: true })).optional(),
  text: z.string().optional(),
  next,
});
const Diff = z.object({ id: z.string(), patch: z.string(), next });
const Applied = resultOperations.apply.output.omit({ changes: true });

/** The tools that look at the mesh and at its tasks, and that take their results. */
export const taskTools = {
  agent_list: tool({
    title: 'List agents',
    description:
      'List the coding agents that work can be handed to, with what each is good at, its load and its health.',
    input: z.object({}),
    output: Agents,
    annotations: READS,
    async run(_, { invoke, terms }) {
      const [all, { delegates }] = await Promise.all([invoke('agents', {}), invoke('scope', terms)]);
      const { agents } = Agents.parse({
        agents: all.agents.filter(({ target }) => delegates?.includes(target) ?? true),
      });
      const lines = agents.map(({ target, online, enabled, health, running, slots, description, tags }) => {
        const state = enabled ? (online ? health : 'offline') : 'disabled';
        return [`${target}: ${state}, ${running} of ${slots} slots in use`, description, tags.join(', ')]
          .filter(Boolean)
          .join('. ');
      });
      return resultOf(lines.join('\n') || 'The mesh has no agents.', { agents });
    },
  }),

  agent_history: tool({
    title: 'Read past tasks',
    description: "With an id, read that task's prompts, answers and tool calls. Without one, list the latest tasks.",
    input: z.object({ id: Named.shape.id.optional(), offset }),
    output: History,
    annotations: READS,
    async run(input, call) {
      const { invoke, terms } = call;
      if (input.id === undefined) {
        const { tasks = [] } = History.parse(
          await invoke('tasks', { limit: LISTED, parent: terms.parent, text: false }),
        );
        const lines = tasks.map(
          ({ id, state, kind, peer, agent, title }) => `${id} ${state} ${agent ? `${peer}/${agent}` : kind}: ${title}`,
        );
        return resultOf(lines.join('\n') || 'There are no tasks.', { tasks });
      }
      const { id, last } = await reachable(input.id, call);
      const page = await historyOf(invoke, id, last, input.offset);
      return resultOf(page.text + readOn(page.next), page);
    },
  }),

  task_wait: tool({
    title: 'Wait for a task',
    description: `Wait up to ${WAIT_SECONDS} s for a task to end, and return its answer. Call it again for as long as the task is running.`,
    input: Named.extend({
      timeout: z.number().min(0).default(WAIT_SECONDS).describe(`Seconds, at most ${WAIT_SECONDS}. 0 only looks`),
      offset,
    }),
    output: Report,
    annotations: READS,
    run: ({ id, timeout, offset }, call) =>
      call.wait({
        begin: async () => ({ id: (await reachable(id, call)).id }),
        seconds: Math.min(timeout, WAIT_SECONDS),
        offset,
      }),
  }),

  task_cancel: tool({
    title: 'Cancel a task',
    description: 'Stop a task, and everything that it started. What it has changed so far is kept for task_diff.',
    input: Named,
    output: Report,
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
    run: async ({ id }, call) => reportOf(await call.invoke('cancel', { id: (await reachable(id, call)).id })),
  }),

  task_diff: tool({
    title: "Read a task's changes",
    description: 'Read what a task changed, as a patch. For a fan-out, pass the id of one of its results.',
    input: Named.extend({ offset }),
    output: Diff,
    annotations: READS,
    async run({ id, offset }, call) {
      const diff = await call.invoke('diff', { id: (await reachable(id, call)).id, offset, limit: PAGE_CHARS });
      const text = diff.changes
        ? `${changesText(diff.changes)}\n${diff.patch}${readOn(diff.next)}`
        : 'It changed nothing.';
      return resultOf(text, Diff.parse(diff));
    },
  }),

  task_apply: tool({
    title: "Apply a task's changes",
    description:
      "Merge a task's changes into the working tree here, all or nothing. Read them with task_diff first. On a conflict nothing is written.",
    input: Named.extend({
      branch: resultOperations.apply.input.shape.branch.describe(
        'Make this git branch of them, and leave the files alone',
      ),
    }),
    output: Applied,
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
    async run({ id, branch }, call) {
      const { invoke, terms } = call;
      if (terms.cwd === undefined)
        throw new MeshError('usage', 'This server has no directory. The user can add ?cwd=PATH to its URL.');
      const { permissions = 'approve-edits' } = await invoke('scope', terms);
      if (!covers(permissions, 'approve-edits')) throw new MeshError('forbidden', 'Your own task may not edit files.');
      const applied = Applied.parse(
        await invoke('apply', { id: (await reachable(id, call)).id, cwd: terms.cwd, branch }),
      );
      const written = applied.written.slice(0, WRITTEN);
      const undone = applied.undone?.slice(0, WRITTEN);
      const left = undone?.map((path) => `Left out, since it was applied before and undone: ${path}`) ?? [];
      const text = applied.branch
        ? `Made the branch ${applied.branch}.`
        : [`Wrote ${count(applied.written.length, 'file')}.`, ...written, ...left].join('\n');
      return resultOf(text, { ...applied, written, undone });
    },
  }),
};
