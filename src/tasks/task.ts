import * as z from 'zod';
import { ContentBlock, PermissionOption, SessionUpdate, ToolCall } from '../acp/content.ts';
import { MAX_SECONDS } from '../base/limits.ts';
import { PERMISSION_POLICIES } from '../base/policy.ts';
import { Changes, Check, Tree } from '../workspace/tree.ts';

/** Ids become directory names and git refs. */
export const Id = z.string().regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'An id is 1 to 64 letters, digits, "-" or "_"');
export const Name = z.string().max(600);
export const PermissionPolicy = z.enum(PERMISSION_POLICIES);

export const OPEN_STATES = ['queued', 'running', 'waiting', 'unreachable'] as const;
export const ENDED_STATES = ['completed', 'failed', 'cancelled', 'interrupted'] as const;
export const TaskState = z.enum([...OPEN_STATES, ...ENDED_STATES]);
export type TaskState = z.infer<typeof TaskState>;

export const Problem = z.object({
  code: z.string(),
  message: z.string(),
  rpcCode: z.number().optional(),
  data: z.unknown().optional(),
});

export const Usage = z.object({
  ms: z.number(),
  inputTokens: z.number().optional(),
  outputTokens: z.number().optional(),
  cost: z.object({ amount: z.number(), currency: Name }).optional(),
});
export type Usage = z.infer<typeof Usage>;

export const Prompt = z.array(ContentBlock).min(1, 'The prompt is empty').max(1000);

/** One prompt, and the terms on which it runs. */
export const Turn = z.object({
  id: Id,
  prompt: Prompt,
  permissions: PermissionPolicy,
  /** Whether a request that the policy does not settle waits for a person, rather than being denied. */
  ask: z.boolean(),
  timeout: z.number().positive().max(MAX_SECONDS).optional(),
  model: Name.optional(),
  mode: Name.optional(),
  tree: Tree.optional(),
  /** A directory that the running node shares, to work in in place of a tree. */
  dir: Name.optional(),
  /** A shell command to judge the result by. */
  check: z.string().min(1).max(10_000).optional(),
});
export type Turn = z.infer<typeof Turn>;

export const OpenRequest = z.object({
  id: Id,
  toolCall: ToolCall,
  options: z.array(PermissionOption),
  from: Name.optional().describe('In a group, the agent that asks'),
});
export type OpenRequest = z.infer<typeof OpenRequest>;

export const Answer = z.object({
  request: Id.optional().describe('Default: the oldest open request'),
  allow: z.boolean(),
  option: z.string().optional().describe("One of the request's own options, in place of the one-time choice"),
});
export type Answer = z.infer<typeof Answer>;

const event = <T extends string, S extends z.ZodRawShape>(type: T, shape: S) =>
  z.object({ type: z.literal(type), ...shape });
const at = z.number();

const End = event('end', {
  turn: Id,
  at,
  state: z.enum(ENDED_STATES),
  stopReason: Name.optional(),
  error: Problem.optional(),
  usage: Usage.optional(),
  empty: z.boolean().optional(),
  unasked: z.boolean().optional(),
  partial: z.boolean().optional(),
  changes: Changes.optional(),
  check: Check.optional(),
  winner: Id.optional(),
  /** The agent provably did nothing, so the work is safe to send elsewhere. */
  untouched: z.boolean().optional(),
});
export type End = z.infer<typeof End>;
export type Ending = Omit<End, 'type' | 'turn' | 'at'>;

/** What the running node records. These are the only events that a caller takes from a peer. */
export const HostEvent = z.discriminatedUnion('type', [
  event('prompt', { turn: Turn, by: Name, at }),
  event('accepted', { turn: Id }),
  event('begin', { turn: Id, at }),
  event('update', { update: SessionUpdate }),
  event('request', { request: OpenRequest }),
  event('decision', {
    request: Id,
    title: z.string(),
    allowed: z.boolean(),
    /** `cap` is the running node's own limit, and `nobody` means that no person could be asked. */
    reason: z.enum(['policy', 'person', 'cap', 'nobody', 'withdrawn']),
    by: Name.optional(),
    at,
  }),
  event('notice', { level: z.enum(['info', 'warning']), message: z.string() }),
  event('child', { id: Id }),
  End,
]);
export type HostEvent = z.infer<typeof HostEvent>;

export const Placement = z.object({ peerId: Name, peer: Name, agent: Name.optional() });
export type Placement = z.infer<typeof Placement>;

const Attempt = Placement.extend({ error: Problem });

export const TaskEvent = z.discriminatedUnion('type', [
  ...HostEvent.options,
  event('placed', { on: Placement }),
  /** Waiting on the calling node for an agent to come free. */
  event('pooled', {}),
  event('transfer', { way: z.enum(['out', 'back']), bytes: z.number(), total: z.number().optional() }),
  event('moved', { error: Problem }),
  event('link', { up: z.boolean() }),
]);
export type TaskEvent = z.infer<typeof TaskEvent>;

export const Batch = z.object({
  events: z.array(TaskEvent),
  last: z.int().describe('The number of the last event here. Pass it as `after` to read on'),
  done: z.boolean().describe('The task has ended, and these are its last events'),
});
export type Batch = z.infer<typeof Batch>;

/** What a task's events add up to. */
export const TaskSummary = z.object({
  id: Id,
  kind: z.enum(['task', 'fanout', 'debate']),
  state: TaskState,
  title: z.string(),
  caller: Name,
  callerId: Name,
  parent: Id.optional(),
  ...Placement.partial().shape,
  createdAt: at,
  updatedAt: at,
  turns: z.int(),
  permissions: PermissionPolicy.optional(),
  model: Name.optional(),
  stopReason: Name.optional(),
  error: Problem.optional(),
  usage: Usage.optional(),
  empty: z.boolean().optional().describe('The agent ended the latest turn with no output'),
  requests: z.array(OpenRequest).describe('Permission requests that wait for a person'),
  unasked: z.boolean().optional().describe('In the latest turn, a request was denied because nobody could allow it'),
  partial: z.boolean().optional().describe("Some of a fan-out's tasks failed"),
  dir: Name.optional().describe('The shared directory that it runs in'),
  changes: Changes.optional().describe('What its turns have changed'),
  check: Check.optional(),
  winner: Id.optional().describe('The task of a fan-out that `diff` and `apply` take'),
  children: z.array(Id).optional(),
  attempts: z.array(Attempt).describe('Earlier placements, and why each was left'),
});
export type TaskSummary = z.infer<typeof TaskSummary>;

export const Task = TaskSummary.extend({ text: z.string().describe("The latest turn's answer, so far") });
export type Task = z.infer<typeof Task>;
