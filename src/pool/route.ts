import * as z from 'zod';

export const POLICY_NAMES = ['best-fit', 'round-robin', 'random', 'lowest-load'] as const;
export type PolicyName = (typeof POLICY_NAMES)[number];

const names = z.array(z.string().max(600)).max(1000);

export const PoolConfig = z.strictObject({
  policy: z.enum(POLICY_NAMES).optional(),
  targets: names.min(1).describe('NODE for all of its agents, or NODE/AGENT'),
});
export type PoolConfig = z.infer<typeof PoolConfig>;

/** What a caller may say about where a task should go. */
export const RouteOptions = z.object({
  policy: z.enum(POLICY_NAMES).optional().describe("Default: the pool's, or best-fit"),
  pool: z.string().optional().describe('Only the targets of this pool in config.yaml'),
  tags: names.optional().describe('Only agents with all of these tags'),
  agent: z.string().optional().describe('Only agents of this name'),
});
export type RouteOptions = z.infer<typeof RouteOptions>;

/** Those options once settled, as they are stored with a task. */
export interface Route {
  policy: PolicyName;
  targets?: string[];
  tags?: string[];
  agent?: string;
  /** Prompt content that the agent must take. */
  needs?: string[];
}

export const Verdict = z.object({
  target: z.string(),
  excluded: z.string().optional().describe('Why it cannot be chosen'),
  match: z.number().optional().describe('How well the prompt fits its description, tags and skills'),
  successRate: z.number().optional(),
  load: z.number().optional().describe('Running and queued tasks over slots'),
  free: z.boolean().optional(),
});
export type Verdict = z.infer<typeof Verdict>;
