import { join } from 'node:path';
import type { Preset } from '../preset.ts';

const POLICY_FILE = 'ask.toml';

// Gemini keeps its searches inside the workspace, and its requests for them name no path that a policy could check.
const POLICY = `[[rule]]
toolName = "*"
decision = "ask_user"
priority = 900

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "update_topic", "write_todos"]
decision = "allow"
priority = 901
`;

export const gemini: Preset = {
  vendor: 'Google',
  command: ['gemini', '--acp'],
  package: '@google/gemini-cli@0.72.0',
  login: 'gemini',
  inherits: [
    'GEMINI_API_KEY',
    'GEMINI_CLI_HOME',
    'GEMINI_MODEL',
    'GOOGLE_API_KEY',
    'GOOGLE_APPLICATION_CREDENTIALS',
    'GOOGLE_CLOUD_LOCATION',
    'GOOGLE_CLOUD_PROJECT',
    'GOOGLE_GEMINI_BASE_URL',
    'GOOGLE_GENAI_USE_VERTEXAI',
  ],
  askingMode: 'default',
  modes: ['default'],
  files: { [POLICY_FILE]: POLICY },

  launch: (_env, startDir) => ({
    // An admin policy outranks whatever the user's own settings allow.
    args: ['--approval-mode', 'default', '--admin-policy', join(startDir, POLICY_FILE)],
    // Without trust it ignores GEMINI.md, the session's MCP servers and a key kept in ~/.gemini/.env.
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true', GEMINI_CLI_NO_RELAUNCH: 'true' },
  }),

  obeys: ['.gemini', '.env'],
  distrust: { env: () => ({ GEMINI_CLI_TRUST_WORKSPACE: 'false' }), instructions: 'GEMINI.md' },
};
