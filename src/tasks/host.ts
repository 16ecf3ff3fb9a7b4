import type { Answer, End, Ending } from './task.ts';

export interface CancelOptions {
  /** Default: every turn that has not ended. */
  turns?: string[];
  /** A follow-up is expected, so keep the process of an agent that cannot resume a session. */
  keep?: boolean;
  /** How the turns end if they run on this node. Default: cancelled. */
  ending?: Ending;
}

/**
 * Whatever carries a task's turns out. A host reads what to do from the journal and writes what
 * happened there, so watching is the same for all of them, and so is recovery after a restart.
 */
export interface TaskHost {
  /** Acts on the turns that have not ended. Safe to call at any time, any number of times. */
  advance(id: string): void;
  answer(id: string, answer: Answer, by: string): Promise<void>;
  /** Takes effect in the background: each turn's `end` event says when it has. */
  cancel(id: string, options: CancelOptions): void;
  /** Frees what was kept for a follow-up. One can still be sent. */
  release(id: string): void;
  /** Brings the journal up to date, if the truth is elsewhere. `gone` means that it is no longer there. */
  refresh?(id: string): Promise<'gone' | undefined>;
}

/** Records the end of a turn, unless the task is moved elsewhere instead. */
export type Finish = (id: string, end: End) => void;

/** The host of tasks that have no place yet. */
export interface Router extends TaskHost {
  /** Offered every ending before it is recorded. Returns true if it has taken the task back to try again. */
  retake(id: string, end: End): boolean;
}
