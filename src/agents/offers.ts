import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { AgentConfig } from './agent-config.ts';
import type { AgentLabel } from './agent-error.ts';
import type { Settings } from './session-options.ts';

const MOST_CHOICES = 1000;

const label = z.string().max(600);
const Menu = z.object({ initial: label, choices: z.array(z.object({ value: label, name: label })).max(MOST_CHOICES) });
export type Menu = z.infer<typeof Menu>;

/** What a caller may choose for a session with an agent. Known once the agent has opened one. */
export const Offers = z.object({ mode: Menu.optional(), model: Menu.optional() });
export type Offers = z.infer<typeof Offers>;

/** The mode that each session starts in, and the others that a caller may choose. */
export const modesOf = ({ preset }: AgentLabel, config: AgentConfig): { asking?: string; allowed: string[] } => ({
  asking: config.mode ?? preset?.askingMode,
  allowed: config.modes ?? preset?.modes ?? [],
});

/** What a session that has just opened offers, less the modes that the node does not allow. */
export function offersIn(
  { mode, model }: Settings,
  agent: AgentLabel,
  config: AgentConfig,
): (Offers & { digest: string }) | undefined {
  if (!mode && !model) return undefined;
  const { asking, allowed } = modesOf(agent, config);
  const modes = mode?.choices.filter(({ value }) => value === asking || allowed.includes(value)) ?? [];
  const offers = {
    mode: mode && modes.length > 0 ? { initial: mode.current, choices: modes } : undefined,
    model: model && { initial: model.current, choices: model.choices.slice(0, MOST_CHOICES) },
  };
  return { ...offers, digest: createHash('sha256').update(JSON.stringify(offers)).digest('hex').slice(0, 16) };
}
