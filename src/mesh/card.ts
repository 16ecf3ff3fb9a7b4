import * as z from 'zod';
import { NodeName } from './records.ts';

const label = z.string().max(255);
const count = z.int().min(0);

export const AgentCard = z.object({
  name: label,
  vendor: label.optional(),
  description: z.string().max(2000).optional(),
  tags: z.array(label).max(200),
  skills: z.array(z.string().max(1200)).max(200).optional(),
  /** Prompt content beyond text and links. Unknown until the agent has started once. */
  accepts: z.array(label).max(10).optional(),
  /** A digest of its modes and models, once they are known. */
  offers: label.optional(),
  /** Its slash commands need `approve-all`. */
  guarded: z.boolean().optional(),
  /** A plain program, which remembers nothing between turns. */
  stateless: z.boolean().optional(),
  slots: z.int().min(1),
  running: count,
  queued: count,
  health: label.describe('healthy, rate-limited, logged-out or failing'),
  /** Whether routed work may start: the agent is healthy, or due for a trial. */
  ready: z.boolean(),
  problem: z.string().max(4000).optional().describe('Why it is unhealthy, and the remedy'),
  retryAt: z.number().optional(),
  successRate: z.number().min(0).max(1),
});
export type AgentCard = z.infer<typeof AgentCard>;

/** What a node tells its peers about itself, whenever it changes. */
export const Card = z.object({
  name: NodeName,
  version: label,
  agents: z.array(AgentCard).max(200),
  /** Takes no routed work. */
  draining: z.boolean().optional(),
});
export type Card = z.infer<typeof Card>;
