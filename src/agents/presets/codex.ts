import { lineage } from '../../base/lineage.ts';
import type { Preset, TurnWatcher } from '../preset.ts';
import { extendVariable } from './json-variable.ts';

interface Update {
  sessionUpdate?: string;
  messageId?: string | null;
  content?: { text?: string } | null;
  _meta?: { codex?: { threadStatus?: { type?: string } } } | null;
}

const INTERNAL_ERROR = -32603;

export const codex: Preset = {
  vendor: 'OpenAI',
  command: ['codex-acp'],
  package: '@agentclientprotocol/codex-acp@2.14.1',
  login: 'codex-acp cli login',
  inherits: ['CODEX_API_KEY', 'CODEX_CONFIG', 'CODEX_HOME', 'CODEX_PATH', 'OPENAI_API_KEY'],
  askingMode: 'read-only',
  modes: ['read-only'],
  launch: () => ({ env: { INITIAL_AGENT_MODE: 'read-only', NO_BROWSER: '1' } }),

  // Otherwise a prompt may reach the model before the session's MCP tools do.
  sessionMeta: () => ({ mcpStartupAwaitTimeoutMs: 20_000 }),

  // The adapter trusts every directory that is not named as untrusted, and naming a parent is not enough.
  obeys: ['.codex'],
  distrust: {
    env: (env, cwd) =>
      extendVariable(env, 'CODEX_CONFIG', {
        projects: Object.fromEntries(lineage(cwd).map((dir) => [dir, { trust_level: 'untrusted' }])),
      }),
    instructions: 'AGENTS.md',
  },

  watchTurn,
};

/** Only the thread's status decides, so no answer can be mistaken for a failure, whatever it says. */
function watchTurn(): TurnWatcher {
  let failed = false;
  let message = 'The turn ended in an error';
  return {
    see({ sessionUpdate, messageId, content, _meta }: Update) {
      const status = _meta?.codex?.threadStatus?.type;
      if (status === 'systemError' || status === 'active') failed = status === 'systemError';
      // The model's own text always has a message id.
      if (sessionUpdate === 'agent_message_chunk' && !messageId) message = content?.text?.trim() || message;
    },
    failure: () => (failed ? { code: INTERNAL_ERROR, message } : undefined),
  };
}
