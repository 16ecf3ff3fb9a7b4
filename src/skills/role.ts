import * as z from 'zod';

export const ROLE_CHARS = 100_000;

/** A role as it travels with a turn. It can only narrow what the running node allows. */
export const Role = z.object({
  name: z.string().max(200),
  prompt: z.string().max(ROLE_CHARS),
  tools: z.array(z.string().max(200)).max(100).optional(),
  model: z.string().max(600).optional(),
  maxTurns: z.int().min(1).optional(),
});
export type Role = z.infer<typeof Role>;

/** What a node says of each turn. The built-in agent gets it as `_meta.acpmesh`. */
export const TurnTerms = z.object({ role: Role, policy: z.string() }).partial();
export type TurnTerms = z.infer<typeof TurnTerms>;

export const rolePrompt = ({ name, prompt }: Role): string => `Take the role of ${name}.\n\n${prompt}\n\n`;
