import type { Preset } from '../preset.ts';

/** An ask rule beats every allow rule of the user's, and leaves their deny rules in force. */
const ASKS = [
  ...['Read', 'Grep', 'Glob'],
  ...['Edit', 'Write', 'NotebookEdit'],
  ...['Bash', 'PowerShell', 'Monitor', 'Workflow'],
  ...['WebFetch', 'WebSearch', 'mcp__*'],
];

/** These leave the task's directory, outlive its turn, or reach the user's other sessions. */
const WITHHELD = ['EnterWorktree', 'ExitWorktree', 'CronCreate', 'ScheduleWakeup', 'ListAgents', 'SendMessage'];

export const claude: Preset = {
  vendor: 'Anthropic',
  command: ['claude-agent-acp'],
  package: '@agentclientprotocol/claude-agent-acp@0.117.1',
  login: 'claude-agent-acp --cli auth login',
  inherits: [
    'ANTHROPIC_API_KEY',
    'ANTHROPIC_AUTH_TOKEN',
    'ANTHROPIC_BASE_URL',
    'ANTHROPIC_MODEL',
    'CLAUDE_CODE_OAUTH_TOKEN',
    'CLAUDE_CONFIG_DIR',
  ],
  askingMode: 'default',
  modes: ['default'],
  obeys: [],

  launch: (env) => ({
    env: {
      CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: '1',
      // Otherwise `@/some/file` in a prompt is read without a request.
      CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1',
      // Left alone, it retries a refused key or a rate limit for minutes, in silence.
      CLAUDE_CODE_MAX_RETRIES: env.CLAUDE_CODE_MAX_RETRIES ?? '4',
    },
  }),

  sessionMeta: (cwd) => ({
    claudeCode: {
      options: {
        settingSources: ['user'],
        // Dropping the project's settings drops its CLAUDE.md too. That of an added directory is still read.
        additionalDirectories: [cwd],
        allowDangerouslySkipPermissions: false,
        // Naming these makes Claude offer them. It would search with shell commands, which no policy can vet.
        allowedTools: ['Grep', 'Glob'],
        disallowedTools: WITHHELD,
        settings: { permissions: { ask: ASKS }, sandbox: { autoAllowBashIfSandboxed: false } },
      },
    },
  }),
};
