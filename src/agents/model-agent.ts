// How a node hosts the built-in agent.
import { BuiltinSettings, KEY_VARIABLES, keyOf, type Launch } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import type { AgentConfig } from './agent-config.ts';
import { AgentTrouble } from './agent-error.ts';

export const MODEL_VENDORS: Record<string, string> = { openai: 'OpenAI', anthropic: 'Anthropic', google: 'Google' };

/** What the agent is told when it starts, the model's key included. */
export function launchOf(config: AgentConfig, home: string, keepDays?: number): Launch {
  const settings = BuiltinSettings.parse(config);
  settings.model.apiKey = keyOf(settings.model, { ...process.env, ...config.env });
  return { settings, home, keepDays };
}

/** A caller may always narrow the agent to reading, and by default can never widen it. */
export const withModes = (config: AgentConfig): AgentConfig => ({ mode: 'execute', modes: ['plan'], ...config });

export function keyRemedy(node: string, { settings }: Launch): string {
  const [variable] = KEY_VARIABLES[settings.model.provider];
  return `On ${node}, set ${variable ? `${variable} or ` : ''}"model.apiKey" in config.yaml, and restart the node.`;
}

/** A model server that is down is as good as a missing program: routed work should go elsewhere. */
export function withModelTrouble(error: unknown): unknown {
  const isDown = error instanceof MeshError && Object(error.data).errorKind === 'unreachable';
  return isDown ? new AgentTrouble({ kind: 'failing' }, 'agent_missing', error.message, error) : error;
}
