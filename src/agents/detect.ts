import which from 'which';
import { AgentConfig } from './agent-config.ts';
import { PRESET_NAMES } from './preset.ts';
import { presets } from './presets.ts';

const isInstalled = (program: string) => which.sync(program, { nothrow: true }) !== null;

/** The well-known agents on this machine's PATH, then `models`, and what a person could do to get more. */
export function detectAgents(models: Record<string, AgentConfig> = {}): {
  agents: Record<string, AgentConfig>;
  hints: string[];
} {
  const agents: Record<string, AgentConfig> = {};
  const hints: string[] = [];
  for (const name of PRESET_NAMES) {
    const preset = presets[name];
    if (!isInstalled(preset.command[0])) {
      if (isInstalled(name))
        hints.push(`${name} is installed, but its ACP adapter is not. Add it with: npm install -g ${preset.package}`);
    } else if (preset.isSetUp?.(process.env) === false) {
      hints.push(`${name} is installed, but has no model provider. Set one up with: ${preset.login}`);
    } else agents[name] = AgentConfig.parse({ preset: name });
  }
  Object.assign(agents, models);
  if (Object.keys(agents).length === 0 && hints.length === 0) {
    const installs = PRESET_NAMES.map((name) => `  npm install -g ${presets[name].package}`);
    hints.push(
      [
        'No agents were found, so this node only sends work. To take work too, install one and run "acpmesh reload":',
        ...installs,
        'Or start a local model server, or name a model or any ACP agent under "agents" in config.yaml.',
      ].join('\n'),
    );
  }
  return { agents, hints };
}
