import which from 'which';
import { ignore } from '../base/async.ts';
import type { Command } from '../base/child.ts';
import { minimalEnvironment, redactor } from '../base/environment.ts';
import type { MeshError } from '../base/errors.ts';
import { bundled } from '../base/install.ts';
import type { Log } from '../base/log.ts';
import { AcpSource } from './acp-source.ts';
import type { AgentConfig } from './agent-config.ts';
import { type AgentLabel, missingProgram } from './agent-error.ts';
import type { Trouble } from './health.ts';
import { keyRemedy, launchOf, withModes } from './model-agent.ts';
import { noiseLog } from './noise-log.ts';
import { presets } from './presets.ts';
import { programSource } from './program-source.ts';
import type { SessionSource } from './session.ts';
import { stdioPipe } from './stdio-pipe.ts';
import { UrlSource } from './url-source.ts';

/** What the node gives each of its agents. */
export interface Hosting {
  /** Marks this node's processes. */
  owner: string;
  /** The node's home, which holds skills and the built-in agent's state. */
  home: string;
  log: Log;
  settings: {
    name: string;
    tags: string[];
    workDir: string;
    keepDays: number;
    secrets: string[];
    agents?: Record<string, AgentConfig>;
  };
  /** While true, routed work is refused. */
  draining: { value: boolean };
  /** Called when anything on an agent's card may have changed. */
  changed(): void;
}

export type Report = (trouble: Trouble, reason: string) => void;

/** The way to reach the agent that `config` describes. */
export function sourceFor(
  name: string,
  config: AgentConfig,
  { owner, home, log, settings }: Hosting,
  report: Report,
  recovered: () => void = ignore,
): { agent: AgentLabel; source: SessionSource; fault?: MeshError } {
  const preset = config.preset && presets[config.preset];
  const env = { ...minimalEnvironment(preset?.inherits), ...config.env };
  const launch = config.model && launchOf(config, home, settings.keepDays);
  const agent = {
    label: `${settings.name}/${name}`,
    node: settings.name,
    preset,
    builtin: launch && { launch, login: keyRemedy(settings.name, config) },
    redact: redactor(env, settings.secrets),
  };
  if (config.url) return { agent, source: new UrlSource(agent, { ...config, url: config.url }, report, recovered) };
  const common = { agent, env, owner, noise: noiseLog(log, agent) };
  const command: Command = config.program ?? config.command ?? preset?.command ?? [process.execPath, bundled('agent')];
  const found = which.sync(command[0], { nothrow: true, path: env.PATH });
  const fault = found ? undefined : missingProgram(agent, command[0], 'was not found, or is not executable,');
  if (config.program) return { agent, fault, source: programSource({ ...common, command }) };

  const startDir = `${settings.workDir}/agents/${name}`;
  return {
    agent,
    fault,
    source: new AcpSource(
      agent,
      launch ? withModes(config) : config,
      (distrusted) => stdioPipe({ ...common, command, startDir, distrusted }),
      report,
    ),
  };
}
