import * as z from 'zod';
import { Answer, Batch, HostEvent, Id, Name, TaskSummary, Turn } from './task.ts';

/** What a calling node asks of a running node, under `_acpmesh/host/`. */

const after = z.int().min(0);

export const Submit = z.object({
  id: Id,
  turn: Turn,
  /** Present when the turn is the task's first. */
  start: z.object({ agent: Name.optional(), attempt: z.int().min(0), routed: z.boolean().optional() }).optional(),
  after,
});
export type Submit = z.infer<typeof Submit>;

export const HostBatch = Batch.extend({ events: z.array(HostEvent), last: after });
export type HostBatch = z.infer<typeof HostBatch>;

export const Submitted = HostBatch.extend({ agent: Name.optional() });

/** Each attempt at a task has its own numbering, so a reader who is not its caller says which one it means. */
export const Read = z.object({ id: Id, after, wait: z.boolean().default(true), attempt: z.int().min(0).optional() });

export const AnswerRequest = Answer.extend({ id: Id });

export const Cancel = z.object({ id: Id, turns: z.array(Id).max(10_000), keep: z.boolean().optional() });

/** `unknown` lists the turns that never arrived, and so never will run. */
export const Cancelled = z.object({ unknown: z.array(Id) });

export const Found = z.object({ tasks: z.array(TaskSummary.extend({ attempt: z.int() })).max(1000) });
export type Found = z.infer<typeof Found>;
