import { type Command, InvalidArgumentError } from 'commander';
import { MeshError } from '../../base/errors.ts';
import { VERSION } from '../../base/version.ts';
import type { Input } from '../../client/client.ts';
import { collect, seconds, wholeNumber } from '../arguments.ts';
import { readInput } from '../input.ts';

type Changes = Omit<Input<'upgradeDeployment'>, 'name' | 'shell'>;

export interface ChangeFlags extends Omit<Changes, 'agents' | 'env' | 'config'> {
  agent?: Changes['agents'];
  env?: string[];
  config?: string;
}

function bytes(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([mg])i?b?$/i.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError('Expected a size such as 512m or 4g.');
  return Math.round(Number(amount) * (unit.toLowerCase() === 'g' ? 2 ** 30 : 2 ** 20));
}

function decimal(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('Expected a number such as 2 or 0.5.');
  return Number(text);
}

export const withHostKey = (added: Command): Command =>
  added.option('--host-key <fingerprint>', 'trust a host that is not known yet, if it has this key', collect);

/** What a container is made of. A deployment remembers each of these until it is given again. */
export const withChangeFlags = (added: Command): Command =>
  withHostKey(added)
    .option('--agent <preset>', 'install claude, codex, gemini or opencode; may be repeated', collect)
    .option('--env <name>', "give the agents this variable of your shell's; may be repeated", collect)
    .option('--unset-env <name>', 'take a variable away', collect)
    .option('--config <file>', "the node's config")
    .option('--base-image <image>', 'what to build on (default: node:24-slim)')
    .option('--image <image>', "a ready image, built from acpmesh's Dockerfile")
    .option('--memory <size>', 'the memory limit (default: 4g)', bytes)
    .option('--cpus <count>', 'the processor limit (default: 2)', decimal)
    .option('--pids <count>', 'the limit on processes and threads (default: 2048)', wholeNumber)
    .option('--port <port>', 'the port to publish (default: the first free one from 7430)', wholeNumber)
    .option('--tunnel', "publish it on the host's loopback only, and link through SSH")
    .option('--no-tunnel', 'publish it on every interface again')
    .option('--drain <time>', 'how long running turns get before a container is replaced (default: 10m)', (text) =>
      text === '0' ? 0 : seconds(text),
    )
    .option('--dry-run', 'say what would change, and change nothing');

function variable(name: string): [string, string] {
  if (name.includes('=')) {
    throw new MeshError('usage', '--env takes a name alone, which keeps the value out of arguments. Export it first.');
  }
  const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
  if (value === undefined) throw new MeshError('usage', `${name} is not set in this shell. Export it first.`);
  return [name, value];
}

export async function changesOf({ agent, env = [], config, ...rest }: ChangeFlags): Promise<Changes> {
  return {
    ...rest,
    agents: agent,
    env: Object.fromEntries(env.map(variable)),
    config: config === undefined ? undefined : { name: config, text: await readInput(config) },
    version: VERSION,
  };
}
