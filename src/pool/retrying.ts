import type { TaskRecord } from '../tasks/record.ts';
import type { Ending, Placement } from '../tasks/task.ts';
import { keyOf } from './eligibility.ts';
import type { Route } from './route.ts';

/** How a task is placed, and placed again. Stored with the task. */
export interface Dispatch {
  route?: Route;
  /** In place of a route, for pinned work with retries. */
  pinned?: Placement;
  /** How many more times it may run after an attempt that may have had effects. */
  retries: number;
  /** The agents that refused it. */
  refusedBy: string[];
}

/** Running again would meet the same end, or overrule a person. */
const FINAL = ['denied', 'timeout', 'too_large'];

export const dispatchOf = ({ task, notes }: TaskRecord): Dispatch | undefined =>
  task.kind === 'task' ? (notes.plan as Dispatch | undefined) : undefined;

/** What follows an ending: the dispatch for another attempt, or nothing if the ending stands. */
export function nextAttempt(record: TaskRecord, { state, untouched, error }: Ending): Dispatch | undefined {
  const dispatch = dispatchOf(record);
  const { task, notes, pending } = record;
  // Once any turn has ended, the conversation lives where it is.
  if (!dispatch || !error || state === 'cancelled' || notes.cancel || task.turns !== pending.length) return undefined;
  if (untouched && dispatch.route) {
    return error.code === 'busy'
      ? dispatch
      : { ...dispatch, refusedBy: [...dispatch.refusedBy, keyOf(task.peerId, task.agent)] };
  }
  return dispatch.retries > 0 && !FINAL.includes(error.code)
    ? { ...dispatch, retries: dispatch.retries - 1 }
    : undefined;
}
