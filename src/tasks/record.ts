import type { Tree } from '../workspace/tree.ts';
import type { Progress } from './state.ts';
import type { TaskSummary } from './task.ts';

/** The working tree that a task was started from. */
export interface Source {
  root: string;
  tree: Tree;
}

/** What one node remembers about a task besides its events. Never sent to a peer. */
export interface Notes {
  /** The caller's directory. */
  cwd?: string;
  source?: Source;
  /** The result that was last applied, and where. */
  applied?: { root: string; commit: string; from: string; to: string };
  /** On the running node: the tree that the task's changes are measured from, and its checkout once it has one. */
  site?: { tree: Tree; checkout?: string };
  /** In a copy: the last turn whose files have reached the running node. */
  delivered?: string;
  /** On the running node: which of the caller's attempts this is. */
  attempt?: number;
  /** On the running node: the agent's own id for the session. */
  session?: string;
  /** In a copy: the running node's number for the last event copied. */
  cursor?: number;
  /** In a copy: turns to cancel as soon as the running node can be told. In a group: present once it is cancelled. */
  cancel?: string[];
  /** Start only if a slot is free and the agent is healthy. */
  routed?: boolean;
  /** Seconds of the first turn's time limit that were spent waiting for a place. */
  waited?: number;
  /** The state of whatever drives a task that no agent runs directly. */
  plan?: unknown;
}

export interface TaskRecord extends Progress {
  notes: Notes;
}

type Identity = Omit<TaskSummary, 'state' | 'createdAt' | 'updatedAt' | 'turns' | 'requests' | 'attempts'>;

export function newRecord(identity: Identity, notes: Notes, createdAt = Date.now()): TaskRecord {
  const task: TaskSummary = {
    ...identity,
    state: 'queued',
    createdAt,
    updatedAt: createdAt,
    turns: 0,
    requests: [],
    attempts: [],
  };
  return { task, seq: 0, answerAfter: 0, pending: [], notes };
}
