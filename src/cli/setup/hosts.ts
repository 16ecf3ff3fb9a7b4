import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** Where one tool keeps its user's settings, and how they name a program. */
interface Host {
  serves: 'mcp' | 'acp';
  file(): string;
  section: string;
  entry(launch: Launch): object;
}

const { env } = process;
const configHome = () => env.XDG_CONFIG_HOME || join(homedir(), '.config');

export const HOSTS = {
  claude: {
    serves: 'mcp',
    file: () => join(env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json'),
    section: 'mcpServers',
    entry: (launch) => ({ type: 'stdio', ...launch }),
  },
  codex: {
    serves: 'mcp',
    file: () => join(env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
    section: 'mcp_servers',
    entry: (launch) => launch,
  },
  gemini: {
    serves: 'mcp',
    file: () => join(env.GEMINI_CLI_HOME || homedir(), '.gemini', 'settings.json'),
    section: 'mcpServers',
    entry: (launch) => launch,
  },
  opencode: {
    serves: 'mcp',
    file() {
      const path = join(configHome(), 'opencode', 'opencode.json');
      return existsSync(`${path}c`) ? `${path}c` : path;
    },
    section: 'mcp',
    entry: ({ command, args, env: environment }) => ({ type: 'local', command: [command, ...args], environment }),
  },
  zed: {
    serves: 'acp',
    file: () => join(process.platform === 'darwin' ? join(homedir(), '.config') : configHome(), 'zed', 'settings.json'),
    section: 'agent_servers',
    entry: (launch) => ({ type: 'custom', ...launch }),
  },
} satisfies Record<string, Host>;
