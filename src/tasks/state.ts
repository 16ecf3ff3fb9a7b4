import type { Problem } from '../base/errors.ts';
import type { TaskEvent, TaskState, TaskSummary, Usage } from './task.ts';

/** A task's summary, and what is needed to work out the next one. */
export interface Progress {
  task: TaskSummary;
  /** The number of the latest event. */
  seq: number;
  /** The latest turn's answer lies after this event. */
  answerAfter: number;
  /** Turns that have not ended, oldest first. */
  pending: { id: string; accepted?: boolean; begun?: boolean }[];
  unreachable?: boolean;
  /** Why the latest turn failed while earlier ones were still open. Their endings must not hide that. */
  refusal?: Problem;
}

export const isOpen = ({ pending }: Progress): boolean => pending.length > 0;

function openState({ pending, unreachable, task }: Progress): TaskState {
  if (unreachable) return 'unreachable';
  if (task.requests.length > 0) return 'waiting';
  return pending.some((turn) => turn.begun) ? 'running' : 'queued';
}

const plus = (a?: number, b?: number) => (a === undefined || b === undefined ? (a ?? b) : a + b);

export function addUsage(a: Usage | undefined, b: Usage | undefined): Usage | undefined {
  if (!a || !b) return a ?? b;
  const sameCurrency = a.cost && b.cost?.currency === a.cost.currency;
  return {
    ms: a.ms + b.ms,
    inputTokens: plus(a.inputTokens, b.inputTokens),
    outputTokens: plus(a.outputTokens, b.outputTokens),
    cost: a.cost && b.cost && sameCurrency ? { ...a.cost, amount: a.cost.amount + b.cost.amount } : (a.cost ?? b.cost),
  };
}

function clearAnswer(progress: Progress): void {
  progress.answerAfter = progress.seq;
  Object.assign(progress.task, { stopReason: undefined, error: undefined, unasked: undefined, empty: undefined });
}

/**
 * Applies the next event, in place. Every node runs this over the same events, which is why they
 * agree. A turn ends once: a later `end` for it changes nothing.
 */
export function applyEvent(progress: Progress, event: TaskEvent): void {
  const { task, pending } = progress;
  const turn = 'turn' in event ? pending.find(({ id }) => id === event.turn) : undefined;
  progress.seq += 1;
  switch (event.type) {
    case 'prompt':
      if (pending.length === 0) clearAnswer(progress);
      pending.push({ id: event.turn.id });
      progress.refusal = undefined;
      if (task.turns === 0) task.dir = event.turn.dir;
      task.turns += 1;
      task.permissions = event.turn.permissions;
      task.model = event.turn.model;
      break;
    case 'accepted':
      if (turn) turn.accepted = true;
      break;
    case 'begin':
      if (!turn) break;
      turn.begun = true;
      clearAnswer(progress);
      break;
    case 'request':
      if (pending.length > 0) task.requests.push(event.request);
      break;
    case 'decision':
      task.requests = task.requests.filter(({ id }) => id !== event.request);
      break;
    case 'end':
      if (!turn) break;
      if (pending.length > 1 && turn === pending.at(-1) && event.state === 'failed') progress.refusal ??= event.error;
      pending.splice(pending.indexOf(turn), 1);
      if (turn.begun || pending.length === 0) task.requests = [];
      task.state = event.state;
      task.stopReason = event.stopReason;
      task.error = event.error;
      task.empty = event.empty;
      task.unasked = event.unasked;
      task.partial = event.partial;
      task.changes = event.changes ?? task.changes;
      task.check = event.check;
      task.winner = event.winner;
      task.usage = addUsage(task.usage, event.usage);
      if (progress.refusal && event.state === 'completed')
        Object.assign(task, { state: 'failed', error: progress.refusal });
      break;
    case 'child':
      task.children = [...(task.children ?? []), event.id];
      break;
    case 'placed':
      Object.assign(task, event.on);
      break;
    case 'moved':
      unplace(progress, event.error);
      break;
    case 'link':
      progress.unreachable = !event.up;
      break;
  }
  if (isOpen(progress)) task.state = openState(progress);
  else progress.unreachable = undefined;
}

function unplace(progress: Progress, error: Problem): void {
  const { peerId = '', peer = '', agent, attempts } = progress.task;
  // A busy node never took the task, so that was no attempt.
  if (error.code !== 'busy') attempts.push({ peerId, peer, agent, error });
  Object.assign(progress.task, { peerId: undefined, peer: undefined, agent: undefined, requests: [] });
  progress.pending = progress.pending.map(({ id }) => ({ id }));
  progress.unreachable = undefined;
  clearAnswer(progress);
}
