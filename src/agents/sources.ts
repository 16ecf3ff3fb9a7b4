import which from 'which';
import { minimalEnvironment, redactor } from '../base/environment.ts';
import type { MeshError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { AcpSource } from './acp-source.ts';
import type { AgentConfig } from './agent-config.ts';
import { type AgentLabel, missingProgram } from './agent-error.ts';
import type { Trouble } from './health.ts';
import { noiseLog } from './noise-log.ts';
import { presets } from './presets.ts';
import { programSource } from './program-source.ts';
import type { SessionSource } from './session.ts';
import { stdioPipe } from './stdio-pipe.ts';

/** What the node gives each of its agents. */
export interface Hosting {
  /** Marks this node's processes. */
  owner: string;
  log: Log;
  settings: { name: string; tags: string[]; workDir: string; secrets: string[]; agents?: Record<string, AgentConfig> };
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
  { owner, log, settings }: Hosting,
  report: Report,
): { agent: AgentLabel; source: SessionSource; fault?: MeshError } {
  const preset = config.preset && presets[config.preset];
  const env = { ...minimalEnvironment(preset?.inherits), ...config.env };
  const agent = {
    label: `${settings.name}/${name}`,
    node: settings.name,
    preset,
    redact: redactor(env, settings.secrets),
  };
  const common = { agent, env, owner, noise: noiseLog(log, agent) };
  const command = config.program ?? config.command ?? preset?.command ?? [''];
  const found = which.sync(command[0], { nothrow: true, path: env.PATH });
  const fault = found ? undefined : missingProgram(agent, command[0], 'was not found, or is not executable,');
  if (config.program) return { agent, fault, source: programSource({ ...common, command }) };

  const startDir = `${settings.workDir}/agents/${name}`;
  return {
    agent,
    fault,
    source: new AcpSource(
      agent,
      config,
      (distrusted) => stdioPipe({ ...common, command, startDir, distrusted }),
      report,
    ),
  };
}
