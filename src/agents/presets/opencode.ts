import type { Preset } from '../preset.ts';
import { extendVariable } from './json-variable.ts';
import { configuredProviders, HOSTED_PROVIDER, PROVIDER_KEYS } from './opencode-providers.ts';

// The last rule that matches wins, and a key that the user also wrote keeps the user's place in the order. The odd
// spellings match the same tools as the plain ones, but are new keys, and so come last.
const permission = {
  '**': 'ask',
  'todowrite*': 'allow',
  'skill*': 'allow',
  // A subagent's requests never reach the client, so its first one would hang the turn.
  'task*': 'deny',
  'question*': 'deny',
};

const config = {
  default_agent: 'build',
  agent: { build: { disable: false, permission } },
  // After an edit, these would run the workspace's own programs and config files without a request.
  formatter: false,
  lsp: false,
};

const withoutHostedModels = { provider: { [HOSTED_PROVIDER]: { whitelist: [] } } };

export const opencode: Preset = {
  vendor: 'OpenCode',
  command: ['opencode', 'acp'],
  package: 'opencode-ai@1.19.5',
  login: 'opencode auth login',
  inherits: [...Object.keys(PROVIDER_KEYS), 'OPENCODE_CONFIG', 'OPENCODE_CONFIG_CONTENT', 'OPENCODE_CONFIG_DIR'],
  askingMode: 'build',
  modes: ['build'],

  launch: (env) => ({
    env: {
      ...extendVariable(env, 'OPENCODE_CONFIG_CONTENT', {
        ...config,
        // When the user's provider does not load, the code must not go to a service that they never chose.
        ...(configuredProviders(env).includes(HOSTED_PROVIDER) ? {} : withoutHostedModels),
      }),
      OPENCODE_DISABLE_AUTOUPDATE: '1',
    },
  }),

  // It imports a project's plugins even under OPENCODE_DISABLE_PROJECT_CONFIG, so there is no way to distrust them.
  obeys: ['.opencode', 'opencode.json', 'opencode.jsonc'],

  isSetUp: (env) => configuredProviders(env).length > 0,
};
