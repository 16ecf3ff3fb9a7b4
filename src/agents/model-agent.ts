// How a node hosts the built-in agent.
import { BuiltinSettings, KEY_VARIABLES, keyOf, type Launch } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import { variablesIn } from '../base/variables.ts';
import type { AgentConfig } from './agent-config.ts';
import { AgentTrouble, deployerRemedy } from './agent-error.ts';

export const MODEL_VENDORS: Record<string, string> = { openai: 'OpenAI', anthropic: 'Anthropic', google: 'Google' };

/** What the agent is told when it starts, the model's key included. */
export function launchOf(config: AgentConfig, home: string, keepDays?: number): Launch {
  const settings = BuiltinSettings.parse(config);
  settings.model.apiKey = keyOf(settings.model, { ...process.env, ...config.env });
  return { settings, home, keepDays };
}

/** A caller may always narrow the agent to reading, and by default can never widen it. */
export const withModes = (config: AgentConfig): AgentConfig => ({ mode: 'execute', modes: ['plan'], ...config });

/** The variables that hold the model's key. Ask before `config` is expanded. None, if the key is written out. */
export function keyVariablesOf({ model, env }: AgentConfig): string[] {
  if (!model) return [];
  const written = keyOf(model, env);
  if (written) return variablesIn(written);
  const usual = KEY_VARIABLES[model.provider];
  const inUse = usual.find((name) => process.env[name]) ?? usual[0];
  return inUse ? [inUse] : variablesIn(model.headers);
}

export function keyRemedy(node: string, config: AgentConfig & { keyVariables?: string[] }): string {
  const variables = config.keyVariables ?? keyVariablesOf(config);
  if (variables.length === 0) {
    return (
      deployerRemedy('upgrade', ['--config FILE'], 'set "model.apiKey" in its config and ') ??
      `On ${node}, set "model.apiKey" in config.yaml.`
    );
  }
  const named = variables.join(', ');
  const options = variables.map((name) => `--env ${name}`);
  return (
    deployerRemedy('upgrade', options, `export a working ${named} and `) ??
    `On ${node}, export a working ${named} and restart the node, or set "model.apiKey" in config.yaml.`
  );
}

/** A model server that is down is as good as a missing program: routed work should go elsewhere. */
export function withModelTrouble(error: unknown): unknown {
  const isDown = error instanceof MeshError && Object(error.data).errorKind === 'unreachable';
  return isDown ? new AgentTrouble({ kind: 'failing' }, 'agent_missing', error.message, error) : error;
}
