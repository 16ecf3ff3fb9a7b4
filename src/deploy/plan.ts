import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import type { PresetName } from '../agents/preset.ts';
import { presets } from '../agents/presets.ts';
import { BuiltinSettings } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import { MIB } from '../base/limits.ts';
import { variablesIn } from '../base/variables.ts';
import { LINK_PORT, type Settings } from './layout.ts';
import { type Changes, type NodeConfig, TARGET } from './request.ts';

/** What was asked for, less the values of the variables. */
export interface Spec {
  agents: PresetName[];
  env: string[];
  config: NodeConfig;
  baseImage: string;
  image?: string;
  memory: number;
  cpus: number;
  pids: number;
  port?: number;
  tunnel: boolean;
}

const DEFAULTS: Spec = {
  agents: [],
  env: [],
  config: {},
  baseImage: 'node:24-slim',
  memory: 4096 * MIB,
  cpus: 2,
  pids: 2048,
  tunnel: false,
};

export function specAfter(changes: Changes, before: Spec = DEFAULTS): Spec {
  const { env, unsetEnv, drain: _, dryRun: __, ...rest } = changes;
  if (changes.image && changes.baseImage) {
    throw new MeshError('usage', 'A ready --image is not built, so it takes no --base-image.');
  }
  const given = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
  const names = new Set([...before.env, ...Object.keys(env)].filter((name) => !unsetEnv.includes(name)));
  return { ...before, ...(changes.baseImage && { image: undefined }), ...given, env: [...names].sort() };
}

export function agentsOf({ agents, config }: Spec): NonNullable<NodeConfig['agents']> {
  return { ...Object.fromEntries(agents.map((preset) => [preset, { preset }])), ...config.agents };
}

/** The pinned packages of the presets that bring no command of their own. */
export function packagesOf(spec: Spec): string[] {
  const wanted = Object.values(agentsOf(spec)).flatMap(({ preset, command }) => (preset && !command ? preset : []));
  return [...new Set(wanted)].map((preset) => presets[preset].package).sort();
}

/** The keys of an agent in which a node fills in variables. In a `command`, one is left for its shell to read. */
const EXPANDED = ['env', 'headers', 'url', ...BuiltinSettings.keyof().options];

/** A variable that the config refers to goes only where the config puts it. The rest are for every agent. */
function sharedVariables({ env, config }: Spec): string[] {
  const settings = Object.values(config.agents ?? {}).flatMap((agent) => Object.entries(agent));
  const placed = settings.flatMap(([key, value]) => (EXPANDED.includes(key) ? variablesIn(value) : []));
  return env.filter((variable) => !placed.includes(variable));
}

export function settingsOf(name: string, spec: Spec, values: Record<string, string>): Settings {
  const lost = spec.env.find((variable) => values[variable] === undefined);
  if (lost)
    throw new MeshError('usage', `${name} no longer has its ${lost}. Pass --env ${lost} again, or --unset-env.`);
  const passed = Object.fromEntries(sharedVariables(spec).map((variable) => [variable, `\${${variable}}`]));
  const agents = Object.entries(agentsOf(spec)).map(([key, one]) => [key, { ...one, env: { ...passed, ...one.env } }]);
  const { workDir: _, http: __, ...config } = spec.config;
  return {
    version: 1,
    config: {
      mdns: false,
      ...config,
      name,
      listen: { host: '0.0.0.0', port: LINK_PORT },
      ...(agents.length > 0 && { agents: Object.fromEntries(agents) }),
    },
    env: Object.fromEntries(spec.env.map((variable) => [variable, values[variable] ?? ''])),
  };
}

interface Setup {
  spec: Spec;
  imageId?: string;
  port?: number;
  settings?: Settings;
}

/** What would differ in a new container. Nothing, if the one that is there can stay. */
export function differences(old: Setup, next: Setup): string[] {
  const facets = ({ spec, imageId, port, settings }: Setup) => ({
    image: imageId,
    // As text, since the order of the agents matters.
    config: JSON.stringify(settings?.config),
    variables: settings?.env,
    limits: [spec.memory, spec.cpus, spec.pids],
    port: [port, spec.tunnel],
  });
  const after: Record<string, unknown> = facets(next);
  return Object.entries(facets(old)).flatMap(([name, value]) => (isDeepStrictEqual(value, after[name]) ? [] : name));
}

export function parseTarget(target: string): { user?: string; host: string; port?: string } {
  const [, user, v6, host = '', port] = TARGET.exec(target) ?? [];
  return { user, host: v6 ?? host, port };
}

/** The first replica has no number, so it stays when more are added. */
export const numbered = (stem: string, replicas: number): string[] =>
  Array.from({ length: replicas }, (_, i) => (i === 0 ? stem : `${stem}-${i + 1}`));

/** The names of the nodes on each host. */
export function namesFor(
  targets: string[],
  name: string | undefined,
  replicasOf: (stem: string) => string[],
): Map<string, string[]> {
  const named = targets.map((target) => {
    const { host } = parseTarget(target);
    const label = isIP(host) ? host.replace(/[.:]+/g, '-') : (host.split('.')[0] ?? host);
    const stem = name === undefined ? label : targets.length > 1 ? `${name}-${label}` : name;
    return [target, replicasOf(stem)] as const;
  });
  const all = named.flatMap(([, names]) => names.map((one) => one.toLowerCase()));
  const twice = all.find((one, i) => all.indexOf(one) !== i);
  if (twice)
    throw new MeshError('usage', `Two nodes would be named "${twice}". Deploy them apart, each with a --name.`);
  return new Map(named.map(([target, names]) => [target, [...names]]));
}

/** The name of a node's container, and of its volume. An engine takes few characters. */
export function containerName(name: string): string {
  const slug = name.replace(/[^\w.-]+/g, '-').slice(0, 60);
  return `acpmesh-${slug}${slug === name ? '' : `-${createHash('sha256').update(name).digest('hex').slice(0, 8)}`}`;
}

/** A word as it must be typed in a shell. */
export const quoted = (word: string): string =>
  /^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
