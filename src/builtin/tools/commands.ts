import { statSync } from 'node:fs';
import * as z from 'zod';
import { defineTool } from '../tool.ts';

const DEFAULT_SECONDS = 120;
/** Under the node's default limit for an agent's silence. */
const MAX_SECONDS = 600;

export const secondsFor = (wanted = DEFAULT_SECONDS): number => Math.min(wanted, MAX_SECONDS);

export const commandTools = [
  defineTool({
    name: 'bash',
    group: 'shell',
    permission: 'execute',
    description:
      'Run a command in a fresh shell, with no input. Whatever it leaves running is stopped, so start a server with "background".',
    input: {
      command: z.string().min(1).max(100_000),
      cwd: z.string().optional().describe('A directory in the workspace'),
      timeout: z.number().min(0.1).optional().describe(`Seconds. Default ${DEFAULT_SECONDS}, at most ${MAX_SECONDS}`),
      background: z.boolean().optional().describe('Return at once, with an id for bash_output'),
    },
    plan: ({ command, cwd, timeout, background }) => ({
      title: `${background ? 'Start' : 'Run'} ${command}${cwd ? ` (in ${cwd})` : ''}`,
      kind: 'execute',
      path: cwd || undefined,
      command,
      run(dir, { shell, signal }) {
        if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`There is no directory ${dir}.`);
        if (background) return `Started as ${shell.start(command, dir)}. It ends with this task.`;
        return shell.run(command, dir, secondsFor(timeout), signal);
      },
    }),
  }),

  defineTool({
    name: 'bash_output',
    group: 'shell',
    permission: 'read',
    inner: true,
    repeatable: true,
    description: "Get a background command's new output, or stop it.",
    input: {
      id: z.number(),
      wait: z.number().min(0).optional().describe('Seconds to wait for it to end. Default 1'),
      stop: z.boolean().optional(),
    },
    plan: ({ id, wait = 1, stop = false }) => ({
      title: `${stop ? 'Stop' : 'Check'} background command ${id}`,
      kind: 'other',
      run: (_, { shell, signal }) => shell.check(id, secondsFor(wait), stop, signal),
    }),
  }),
];
