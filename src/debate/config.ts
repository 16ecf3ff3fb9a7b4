import * as z from 'zod';
import { Seconds } from '../agents/agent-config.ts';
import { PromptsConfig } from './prompts.ts';

export const DebateConfig = z.strictObject({
  patience: Seconds.default(30).describe('Seconds to wait for a silent node before its debater is dropped'),
  prompts: PromptsConfig.prefault({}).describe('Replacements for the built-in prompts'),
});
export type DebateConfig = z.infer<typeof DebateConfig>;
