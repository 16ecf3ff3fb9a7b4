import * as z from 'zod';
import { promptText } from '../../acp/updates.ts';
import { MeshError } from '../../base/errors.ts';
import { type FanoutPlan, fanoutTargets } from '../../pool/fanout.ts';
import { POLICY_NAMES, RouteOptions, Verdict } from '../../pool/route.ts';
import { Turn } from '../../tasks/task.ts';
import { routeOf, Started, startGroup, Work } from '../delegation.ts';
import { operation } from '../operation.ts';
import { PromptInput, turnOf } from '../turn-options.ts';

export const poolOperations = {
  explain: operation({
    summary: 'How the pool sees each agent for a prompt. Starts nothing',
    access: 'owner',
    input: RouteOptions.extend({ prompt: PromptInput }),
    output: z.object({ policy: z.enum(POLICY_NAMES), candidates: z.array(Verdict) }),
    run(input, context) {
      const turn = turnOf({ prompt: input.prompt, ask: false });
      const route = routeOf(input, context, turn);
      return { policy: route.policy, candidates: context.node.pool.explain(route, promptText(turn.prompt)) };
    },
  }),

  fanout: operation({
    summary: 'Start the same task on several agents at once',
    access: 'owner',
    input: Work.extend({
      to: z.array(z.string()).max(1000).default([]).describe("Default: every enabled node's default agent"),
      allAgents: z.boolean().default(false).describe('Every agent of every enabled node'),
      check: Turn.shape.check.describe("A shell command to run in each result's checkout, which then ranks them"),
      first: z.int().min(1).optional().describe('Cancel the rest after this many successes'),
    }),
    output: Started,
    run: ({ to, allAgents, first, ...work }, context) =>
      startGroup('fanout', work, context, async (): Promise<FanoutPlan> => {
        if (allAgents && to.length > 0)
          throw new MeshError('usage', 'Name targets with --to, or pass --all-agents, but not both.');
        const targets = await fanoutTargets(context.node.mesh, to, allAgents);
        return { targets, first: first && Math.min(first, targets.length), told: [] };
      }),
  }),
};
