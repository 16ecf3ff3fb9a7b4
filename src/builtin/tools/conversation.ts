// The tools that touch nothing outside the conversation.
import { randomInt, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { isSecret, pathInside } from '../../base/paths.ts';
import { cut, defineTool, Refusal } from '../tool.ts';
import { readTextFile } from './files.ts';

const INNER = { permission: 'read', inner: true } as const;

const UNANSWERED = 'No answer came. Go on and say what you assumed, or end your turn with the question.';

function skillFile(folder: string, file: string): string {
  const inner = pathInside(folder, file);
  if (inner === undefined || isSecret(inner))
    throw new Refusal('skill', `${file} is a secret, or is outside the skill.`);
  return readTextFile(join(folder, inner)).text;
}

export const conversationTools = [
  defineTool({
    name: 'todo_write',
    group: 'todo',
    ...INNER,
    description: 'Show the user your plan for work of several steps. Send the whole list each time that it changes.',
    input: {
      todos: z
        .array(z.object({ content: z.string().max(1000), status: z.enum(['pending', 'in_progress', 'completed']) }))
        .max(100),
    },
    plan: ({ todos }) => ({
      title: 'Update the plan',
      kind: 'think',
      run(_, { caller }) {
        caller.update({ sessionUpdate: 'plan', entries: todos.map((todo) => ({ ...todo, priority: 'medium' })) });
        return 'The plan is updated.';
      },
    }),
  }),

  defineTool({
    name: 'ask_user_question',
    group: 'ask',
    ...INNER,
    description: 'Ask the user something that you cannot find out, and that changes what you will do.',
    input: {
      question: z.string().min(1).max(4000),
      choices: z.array(z.string().min(1).max(200)).max(20).optional().describe('Only if no other answer is possible'),
    },
    plan: ({ question, choices }) => ({
      title: `Ask: ${question}`,
      kind: 'other',
      async run(_, { caller, signal }) {
        const answer = await caller.ask({ text: question, choices: choices?.length ? choices : undefined }, signal);
        return answer === undefined ? { text: UNANSWERED, failed: true } : `The user answered: ${answer}`;
      },
    }),
  }),

  defineTool({
    name: 'skill',
    group: 'skills',
    ...INNER,
    whole: true,
    description: "Load a skill's instructions. Afterwards, give `file` to read another file of its folder.",
    input: { name: z.string().max(200), file: z.string().optional() },
    plan: ({ name, file }) => ({
      title: file ? `Read ${file} of the skill ${name}` : `Load the skill ${name}`,
      kind: 'think',
      run: (_, { skills, signal, outputChars }) =>
        file ? cut(skillFile(skills.folderOf(name), file), outputChars) : skills.load(name, 'model', signal),
    }),
  }),

  defineTool({
    name: 'task',
    group: 'task',
    ...INNER,
    description:
      'Give a self-contained job, such as a wide search, to a subagent with your tools. It sees only your prompt, and you only its answer.',
    input: { prompt: z.string().min(1), description: z.string().optional().describe('A few words, for the user') },
    plan: ({ prompt, description }) => ({
      title: `Subagent: ${(description ?? prompt).slice(0, 200).toWellFormed()}`,
      kind: 'think',
      run: (_, { subagent }) => subagent(prompt),
    }),
  }),

  defineTool({
    name: 'random',
    group: 'random',
    ...INNER,
    repeatable: true,
    description: 'Get real randomness: one of `choices`, a whole number from `min` to `max`, or with neither, a UUID.',
    input: {
      choices: z.array(z.string()).optional(),
      min: z.number().optional().describe('Default: 1'),
      max: z.number().optional(),
      count: z.number().min(1).max(1000).optional().describe('How many separate draws'),
    },
    plan({ choices = [], min = 1, max, count = 1 }) {
      const draw = () =>
        choices.length > 0
          ? choices[randomInt(choices.length)]
          : max === undefined
            ? randomUUID()
            : randomInt(min, max + 1);
      return { title: 'Draw at random', kind: 'other', run: () => Array.from({ length: count }, draw).join('\n') };
    },
  }),
];
