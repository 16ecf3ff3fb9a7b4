import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Env } from '../preset.ts';
import { parseSettings } from './json-variable.ts';

/** OpenCode's own service, which answers without a login. */
export const HOSTED_PROVIDER = 'opencode';

/** The common variables that set up a provider all by themselves. */
export const PROVIDER_KEYS = {
  ANTHROPIC_API_KEY: 'anthropic',
  DEEPSEEK_API_KEY: 'deepseek',
  GEMINI_API_KEY: 'google',
  GOOGLE_GENERATIVE_AI_API_KEY: 'google',
  GROQ_API_KEY: 'groq',
  MISTRAL_API_KEY: 'mistral',
  OPENAI_API_KEY: 'openai',
  OPENCODE_API_KEY: HOSTED_PROVIDER,
  OPENROUTER_API_KEY: 'openrouter',
  XAI_API_KEY: 'xai',
};

/** The providers that the user logged in to, gave a key for, or named in their own config. Only names are used. */
export function configuredProviders(env: Env): string[] {
  const home = env.HOME ?? homedir();
  const logins = join(env.XDG_DATA_HOME || join(home, '.local/share'), 'opencode/auth.json');
  const dirs = [join(env.XDG_CONFIG_HOME || join(home, '.config'), 'opencode'), join(home, '.opencode')];
  if (env.OPENCODE_CONFIG_DIR) dirs.push(env.OPENCODE_CONFIG_DIR);
  const files = dirs.flatMap((dir) =>
    ['config.json', 'opencode.json', 'opencode.jsonc'].map((name) => join(dir, name)),
  );
  if (env.OPENCODE_CONFIG) files.push(env.OPENCODE_CONFIG);

  return [
    ...Object.entries(PROVIDER_KEYS).flatMap(([name, provider]) => (env[name] ? [provider] : [])),
    ...Object.keys(parseSettings(textOf(logins)) ?? {}),
    ...[env.OPENCODE_CONFIG_CONTENT ?? '', ...files.map(textOf)].flatMap(providersIn),
  ];
}

function providersIn(config: string): string[] {
  const { provider, model } = parseSettings(config) ?? {};
  return [...Object.keys(provider ?? {}), ...(typeof model === 'string' ? model.split('/', 1) : [])];
}

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
