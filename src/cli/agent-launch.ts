import * as z from 'zod';
import { AgentConfig } from '../agents/agent-config.ts';
import { launchOf } from '../agents/model-agent.ts';
import { expandSettings, type Launch } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { type Home, homeAt } from '../base/home.ts';
import { suggest } from '../base/suggest.ts';
import { validate } from '../base/validate.ts';
import { expander } from '../base/variables.ts';

export interface ModelFlags {
  model?: string;
  provider?: string;
  baseUrl?: string;
}

const Agents = z.object({ agents: z.record(z.string(), AgentConfig).default({}), keepDays: z.number().optional() });

/** Only this agent's variables must be set, since an editor's environment is not the node's. */
async function configured(home: Home, wanted: string | undefined): Promise<Launch | undefined> {
  const { YamlFile } = await import('../base/yaml-file.ts');
  const file = new YamlFile(home.config, readText(home.config) ?? '');
  const { agents, keepDays } = file.parse(Agents);
  const names = Object.keys(agents).filter((name) => agents[name]?.model);
  const name = wanted ?? names[0];
  if (name === undefined) return undefined;
  const agent = agents[name];
  if (!agent?.model)
    throw new MeshError('usage', `${home.config} has no agent "${name}" with a "model".${suggest(name, names)}`);
  const expand = expander(file, process.env);
  expandSettings(agent, (value, key) => expand(value, ['agents', name, key]));
  Object.assign(process.env, expand(agent.env, ['agents', name, 'env']));
  return launchOf(agent, home.dir, keepDays);
}

async function detected(home: Home): Promise<Launch> {
  const { local } = await (await import('../agents/model-servers.ts')).findModelServers();
  if (local) return launchOf(local, home.dir);
  throw new MeshError(
    'config',
    `There is no model. Start a local model server, add an agent with a "model" to ${home.config}, or pass one:\n` +
      '  acpmesh agent --provider anthropic --model NAME\n  acpmesh agent --base-url URL --model NAME',
  );
}

/** The settings of `acpmesh agent`: from its flags, or else the config, or else a model server on this machine. */
export async function agentLaunch(name: string | undefined, { model, provider, baseUrl }: ModelFlags): Promise<Launch> {
  const home = homeAt();
  if (provider ?? baseUrl) {
    if (name !== undefined || model === undefined)
      throw new MeshError('usage', "With --provider or --base-url, give --model and no agent's name.");
    return launchOf(validate(AgentConfig, { model: { name: model, provider, baseUrl } }, 'options'), home.dir);
  }
  const launch = (await configured(home, name)) ?? (await detected(home));
  launch.settings.model.name = model ?? launch.settings.model.name;
  return launch;
}
