import * as z from 'zod';
import { promptText } from '../../acp/updates.ts';
import { MeshError } from '../../base/errors.ts';
import { keyOf } from '../../debate/answers.ts';
import { amongOnly, lineUp } from '../../debate/lineup.ts';
import { type DebatePlan, PLAN_VERSION, remaining } from '../../debate/plan.ts';
import { CAPS } from '../../debate/replies.ts';
import { MAX_DEBATERS, MAX_ROUNDS } from '../../debate/schema.ts';
import { delegatesOf } from '../confining.ts';
import { roleNamed, Started, startGroup, Work } from '../delegation.ts';
import { operation } from '../operation.ts';

const QUESTION_CHARS = 4000;

const Choices = z
  .array(z.string().trim().max(CAPS.answer, { abort: true }).refine(keyOf, 'A choice is empty'))
  .min(2, 'Give at least two, such as yes,no')
  .max(50)
  .refine((choices) => new Set(choices.map(keyOf)).size === choices.length, 'Two of them are the same');

const DebateInput = Work.omit({ ask: true }).extend({
  permissions: Work.shape.permissions.describe('At most approve-reads, which is the default'),
  timeout: Work.shape.timeout.describe('Seconds for the whole debate'),
  with: z
    .array(z.string())
    .max(MAX_DEBATERS, `A debate has at most ${MAX_DEBATERS} debaters`)
    .default([])
    .describe('Default: up to three healthy agents, of different vendors where possible'),
  stances: z
    .array(z.string().trim().min(1).max(4000))
    .max(MAX_DEBATERS)
    .default([])
    .describe('Viewpoints, each as TARGET=TEXT, or as plain texts for the debaters in order'),
  roles: z
    .array(z.string().trim().min(1).max(800))
    .max(MAX_DEBATERS)
    .default([])
    .describe('Roles, given out as stances are. `role` is for the debaters that get none'),
  moderator: z.union([z.string(), z.boolean()]).optional().describe('A target, or false for a vote. Default: chosen'),
  rounds: z.int().min(1).max(MAX_ROUNDS).default(3).describe('The most rounds, the opening included'),
  earlyStop: z.boolean().default(true).describe('Whether it may stop before the last round'),
  choices: Choices.optional().describe('The answer is one of these'),
  maxTurns: z.int().min(2).optional().describe("The most turns in all, the moderator's and repairs included"),
});

export const debateOperations = {
  debate: operation({
    summary: 'Start a debate between agents. `prompt` is the question',
    access: 'owner',
    input: DebateInput,
    output: Started,
    run(input, context) {
      const { prompt, choices, rounds: maxRounds, maxTurns, earlyStop } = input;
      const permissions = input.permissions === 'deny-all' ? 'deny-all' : 'approve-reads';
      const wishes = input.parent === undefined ? input : amongOnly(delegatesOf(context.node, input.parent), input);
      const targets = typeof wishes.moderator === 'string' ? [...wishes.with, wishes.moderator] : wishes.with;
      return startGroup('debate', { ...input, permissions, ask: false }, context, targets, async () => {
        const whole = typeof prompt === 'string' ? prompt : promptText(prompt);
        const question = whole.length > QUESTION_CHARS ? `${whole.slice(0, QUESTION_CHARS).toWellFormed()}…` : whole;
        const terms = { version: PLAN_VERSION, question, choices, maxRounds, maxTurns, earlyStop };
        const cast = await lineUp(context.node.mesh, wishes, (name) => roleNamed(name, input.cwd, context));
        const plan: DebatePlan = { ...terms, ...cast, rounds: [] };
        const openings = remaining(plan).length;
        if (maxTurns !== undefined && maxTurns < openings)
          throw new MeshError('usage', `The openings alone take ${openings} turns. Raise --max-turns.`);
        return plan;
      });
    },
  }),
};
