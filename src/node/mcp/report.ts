import type { CallToolResult } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { changesText } from '../../base/figures.ts';
import { OPEN_STATES, Task } from '../../tasks/task.ts';
import type { ShownTask } from '../shown-task.ts';

/** Hosts cut or refuse results of more than about 10,000 tokens. */
export const PAGE_CHARS = 16_000;
const TURN_CHARS = 300;

const Brief = Task.pick({ id: true, state: true, peer: true, agent: true, text: true, stopReason: true }).extend({
  error: z.object({ code: z.string(), message: z.string() }).optional(),
  changes: z.object({ files: z.number(), added: z.number(), deleted: z.number() }).optional(),
  passed: z.boolean().optional().describe('Whether its check passed'),
  next: z.number().optional().describe('`text` was cut. Pass this as `offset` to task_wait to read on'),
});
const Speaker = z.object({ peer: z.string(), agent: z.string() });

/** The part of a task that a model needs. */
export const Report = Brief.extend({
  note: z.string().optional().describe('What to do next'),
  results: z.array(Brief).optional().describe("A fan-out's tasks"),
  outcome: z.string().optional().describe("A debate's: consensus, verdict, majority, split or no-quorum"),
  rounds: z.array(z.object({ turns: z.array(Speaker.extend({ text: z.string() })) })).optional(),
  dissent: z.array(Speaker.extend({ position: z.string() })).optional(),
  dropped: z.array(Speaker.extend({ reason: z.string() })).optional(),
});

export const hasEnded = ({ state }: Pick<Task, 'state'>): boolean => !OPEN_STATES.some((open) => open === state);

/** Never splits a surrogate pair. */
export function pageOf(whole: string, offset: number, chars: number): { text: string; next?: number } {
  const end = offset + chars + Number(/[\ud800-\udbff]/.test(whole[offset + chars - 1] ?? ''));
  return { text: whole.slice(offset, end), next: end < whole.length ? end : undefined };
}

const brief = (task: Task, offset: number, chars: number) => ({
  ...task,
  passed: task.check?.passed,
  ...pageOf(task.text, offset, chars),
});

function adviceOn(task: ShownTask, next: number | undefined): (string | false | undefined)[] {
  const { id, state, requests, changes, error } = task;
  const asked = requests.map(({ toolCall }) => JSON.stringify(toolCall.title?.slice(0, 300))).join(', ');
  return [
    task.headline,
    error?.message,
    state === 'waiting' &&
      `It waits for the user about ${asked}. Only the user can answer, with "acpmesh ${requests[0]?.question ? `answer ${id} TEXT` : `approve ${id}`}" or "acpmesh deny ${id}".`,
    !hasEnded(task) && `It goes on in the background. Do not start it again: call task_wait with the id ${id}.`,
    next !== undefined && `The text was cut. To read on, call task_wait with the offset ${next}.`,
    changes?.files
      ? `It changed ${changesText(changes)} in its own copy. Read that with task_diff, and take it with task_apply.`
      : undefined,
  ];
}

export function reportOf(task: ShownTask, offset = 0, notices: string[] = []): CallToolResult {
  const { results, rounds } = task;
  const own = brief(task, offset, PAGE_CHARS);
  const note = [...notices, ...adviceOn(task, own.next)].filter(Boolean).join(' ') || undefined;
  const cut = ({ text }: { text: string }) => pageOf(text, 0, TURN_CHARS).text;
  const structuredContent = Report.parse({
    ...own,
    note,
    results: results?.map((child) => brief(child, 0, Math.floor(PAGE_CHARS / results.length))),
    rounds: rounds?.map(({ turns }) => ({ turns: turns.map((turn) => ({ ...turn, text: cut(turn) })) })),
  });
  const where = task.kind === 'task' ? [task.peer, task.agent].filter(Boolean).join('/') || 'the pool' : task.kind;
  const status = `[Task ${task.id}, ${where}: ${task.state}.${note ? ` ${note}` : ''}]`;
  return {
    content: [{ type: 'text', text: own.text === '' ? status : `${own.text}\n\n${status}` }],
    structuredContent,
    isError: hasEnded(task) && task.state !== 'completed' && task.state !== 'cancelled',
  };
}
