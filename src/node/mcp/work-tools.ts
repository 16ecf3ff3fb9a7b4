import type { ToolAnnotations } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { Delegation } from '../delegation.ts';
import { debateOperations } from '../operations/debate.ts';
import { poolOperations } from '../operations/pool.ts';
import { Named } from '../operations/tasks.ts';
import { Report } from './report.ts';
import type { Terms } from './terms.ts';
import { reachable, tool } from './tool.ts';
import { WAIT_SECONDS } from './waiting.ts';

const STARTS: ToolAnnotations = {
  readOnlyHint: false,
  destructiveHint: false,
  idempotentHint: false,
  openWorldHint: true,
};

const HOW =
  `Returns the result within ${WAIT_SECONDS} s, or else a task id for task_wait. ` +
  'Agents work in a copy of the current git working tree, uncommitted edits included, so no file here changes before task_apply.';

const prompt = z
  .string()
  .regex(/\S/, 'The prompt is empty')
  .describe('The whole task, with paths relative to the project. The agent sees nothing of this conversation');

const common = {
  prompt,
  role: Delegation.shape.role,
  workspace: z.boolean().optional().describe('False sends no files, for a question that needs none'),
  background: z.boolean().optional().describe('Return the task id at once'),
};
type Common = { workspace?: boolean; background?: boolean };

/** The model may withhold the tree, but cannot send one that the user withholds. */
const under = <T extends Common>(terms: Terms, { background: _, ...input }: T) => ({
  ...input,
  ...terms,
  workspace: input.workspace === false ? false : terms.workspace,
});
const secondsFor = ({ background }: Common) => (background ? 0 : undefined);

/** The tools that start work. */
export const workTools = {
  delegate_to_acp_agent: tool({
    title: 'Delegate to one agent',
    description: `Hand a task to one named coding agent, on this or another of the user's machines. ${HOW}`,
    input: z.object({
      target: z.string().describe('NODE/AGENT as agent_list gives it, or NODE for its default agent'),
      ...common,
      model: Delegation.shape.model.describe("One of the agent's models. Default: its own choice"),
    }),
    output: Report,
    annotations: STARTS,
    run: ({ target: to, ...input }, { invoke, terms, wait }) =>
      wait({ begin: () => invoke('delegate', { ...under(terms, input), to }), seconds: secondsFor(input) }),
  }),

  delegate_to_acp_pool: tool({
    title: 'Delegate to the best agent',
    description: `Hand a task to whichever coding agent fits and has room. Use it when the machine does not matter. ${HOW}`,
    input: z.object({ ...common, ...Delegation.pick({ policy: true, pool: true, tags: true, agent: true }).shape }),
    output: Report,
    annotations: STARTS,
    run: (input, { invoke, terms, wait }) =>
      wait({ begin: () => invoke('delegate', under(terms, input)), seconds: secondsFor(input) }),
  }),

  delegate_to_acp_fanout: tool({
    title: 'Ask several agents at once',
    description: `Give the same task to several coding agents at once, to compare their answers or their changes. ${HOW}`,
    input: z.object({
      ...common,
      targets: poolOperations.fanout.input.shape.to,
      first: poolOperations.fanout.input.shape.first,
    }),
    output: Report,
    annotations: STARTS,
    run: ({ targets: to, ...input }, { invoke, terms, wait }) =>
      wait({ begin: () => invoke('fanout', { ...under(terms, input), to }), seconds: secondsFor(input) }),
  }),

  debate_acp_agents: tool({
    title: 'Have agents debate',
    description:
      'Get a second opinion on a decision: several agents read the project, answer blind, then argue. ' +
      `Gives the answer with any dissent, and changes no files. Returns within ${WAIT_SECONDS} s, or else a task id for task_wait.`,
    input: z.object({
      question: prompt.describe('The question, with the context that is not in the project'),
      ...debateOperations.debate.input.pick({ with: true, rounds: true, moderator: true, choices: true }).shape,
      workspace: common.workspace,
      background: common.background,
    }),
    output: Report,
    annotations: STARTS,
    run: ({ question, ...input }, { invoke, terms, wait }) =>
      wait({ begin: () => invoke('debate', { ...under(terms, input), prompt: question }), seconds: secondsFor(input) }),
  }),

  agent_send: tool({
    title: 'Follow up on a task',
    description: `Continue a task with the same agent, which remembers its earlier turns. Returns the result within ${WAIT_SECONDS} s, or else call task_wait.`,
    input: Named.extend({
      prompt: prompt.describe('What to do next'),
      sync: z.boolean().optional().describe('First send the edits that were made here since the task began'),
      background: common.background,
    }),
    output: Report,
    annotations: STARTS,
    run(input, call) {
      // Named always, or the follow-up would keep a policy that the user gave the task in some other way.
      const { dir, permissions = dir === undefined ? 'approve-edits' : 'approve-reads', timeout, parent } = call.terms;
      const begin = async () => {
        const task = await reachable(input.id, call);
        const least = task.dir !== undefined && call.terms.permissions === undefined ? 'approve-reads' : permissions;
        return call.invoke('send', {
          id: task.id,
          prompt: input.prompt,
          sync: input.sync,
          permissions: parent ? undefined : least,
          timeout,
          parent,
        });
      };
      return call.wait({ begin, seconds: secondsFor(input) });
    },
  }),
};
