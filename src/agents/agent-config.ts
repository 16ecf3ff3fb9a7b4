import * as z from 'zod';
import { Argv, BuiltinSettings, checkSettings, Text } from '../base/builtin-settings.ts';
import { MAX_SECONDS } from '../base/limits.ts';
import { PRESET_NAMES } from './preset.ts';

export { Text };
export const Seconds = z.number().positive().max(MAX_SECONDS);
export const Tags = z.array(Text).max(100);

const KINDS = ['preset', 'command', 'program', 'model'] as const;

export const AgentConfig = z
  .strictObject({
    preset: z.enum(PRESET_NAMES).optional().describe('A well-known agent, which is run in its asking mode'),
    command: Argv.optional().describe('Any ACP agent on stdio. With `preset`, replaces only its command'),
    program: Argv.optional().describe('A plain program: the prompt on stdin, the answer on stdout'),
    ...BuiltinSettings.partial().shape,
    description: z.string().max(2000).optional().describe('What the agent is good at, for `best-fit` routing'),
    tags: Tags.default([]).describe("Labels for `--tag`, added to the node's own"),
    slots: z.int().min(1).max(10_000).default(2).describe('Turns that may run at once'),
    queue: z.int().min(0).max(100_000).default(1000).describe('Tasks that may wait for a slot'),
    reuse: z.boolean().default(false).describe('One process serves many tasks'),
    spare: z.boolean().default(true).describe('Keep a started process ready while the agent is in use'),
    env: z.record(z.string(), Text).default({}).describe('Variables for the agent, beyond a small safe set'),
    mode: z.string().optional().describe("The session mode to start in. Default: the preset's asking mode"),
    modes: z.array(z.string()).optional().describe("Session modes that a caller may choose. Default: the preset's"),
    timeouts: z
      .strictObject({
        start: Seconds.default(60).describe('Seconds to start and open a session'),
        idle: Seconds.default(900).describe('Seconds of silence after which a turn has stalled'),
        total: Seconds.optional().describe('Seconds that one turn may take. Default: no limit'),
        keep: Seconds.default(600).describe('Seconds to keep an unused process for the next turn'),
      })
      .prefault({}),
  })
  .superRefine(checkSettings)
  .refine(
    (agent) => KINDS.filter((kind) => agent[kind]).length === (agent.preset && agent.command ? 2 : 1),
    `An agent needs exactly one of ${KINDS.join(', ')}`,
  );
export type AgentConfig = z.infer<typeof AgentConfig>;
