import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { presets } from '../../agents/presets.ts';
import { poll } from '../../base/async.ts';
import { minimalEnvironment } from '../../base/environment.ts';
import { MeshError, messageOf } from '../../base/errors.ts';
import { readText, writeAtomically } from '../../base/files.ts';
import type { Home } from '../../base/home.ts';
import { bundled } from '../../base/install.ts';
import { type LoadedConfig, loadConfig } from '../../node/load-config.ts';
import type { Status } from '../../node/operations/node.ts';
import { runningStatus } from '../background.ts';
import { stopNode } from '../stop-node.ts';
import { launchd } from './launchd.ts';
import type { Manager, Service } from './manager.ts';
import { systemd } from './systemd.ts';

const START_MS = 20_000;
/** Beyond the grace, for agents to be stopped. */
const STOP_MARGIN_SECONDS = 30;
/** These belong to one login, and may be gone by the next. */
const PASSING = /^(TERM|TMPDIR|TEMP|TMP)$/;

export function managerFor(home: Home, kind?: 'systemd' | 'launchd'): Manager {
  const usual = home.dir === join(homedir(), '.acpmesh');
  const name = usual ? 'acpmesh' : `acpmesh-${createHash('sha256').update(home.dir).digest('hex').slice(0, 8)}`;
  const chosen = kind ?? ({ linux: 'systemd', darwin: 'launchd' } as Record<string, string>)[process.platform];
  if (chosen === 'systemd') return systemd(name);
  if (chosen === 'launchd') return launchd(name, join(home.logs, 'crash.log'));
  throw new MeshError('usage', 'Only systemd and launchd are supported. Run "acpmesh serve" under any supervisor.');
}

function keptEnvironment(home: Home, named: string[]): Service['env'] {
  const unset = named.find((name) => process.env[name] === undefined);
  // Not echoed whole, in case it was given with its value.
  if (unset !== undefined)
    throw new MeshError('usage', `--env takes the name of a variable that is set here: ${unset.split('=')[0]} is not.`);
  const kept = Object.entries(minimalEnvironment(named)).filter(
    ([name]) => named.includes(name) || !PASSING.test(name),
  );
  // A relative entry would find programs in a task's directory.
  const path = new Set(process.env.PATH?.split(delimiter).filter(isAbsolute));
  return { ...(Object.fromEntries(kept) as Service['env']), PATH: [...path].join(delimiter), ACPMESH_HOME: home.dir };
}

/** Keys that the node's agents get from this shell, and that the service would not have. */
function lostVariables({ agents }: LoadedConfig, env: Service['env']): string[] {
  const used = agents
    ? Object.values(agents).flatMap(({ preset }) => (preset ? presets[preset] : []))
    : Object.values(presets);
  return [...new Set(used.flatMap(({ inherits }) => inherits))].filter((name) => process.env[name] && !(name in env));
}

/** Checks the config as the service will read it. No secret is stored unless it is `named`. */
export function planService(home: Home, named: string[]): Service & { lost: string[] } {
  const env = keptEnvironment(home, named);
  const config = loadConfig(home);
  try {
    loadConfig(home, env);
  } catch (cause) {
    const remedy = "A service does not have your shell's variables. Store one in its owner-only file with: --env NAME";
    throw new MeshError('config', `${messageOf(cause)}\n${remedy}`, { cause });
  }
  return {
    command: [process.execPath, bundled('cli'), 'serve'],
    env,
    stopSeconds: Math.ceil(config.stopGrace) + STOP_MARGIN_SECONDS,
    lost: lostVariables(config, env),
  };
}

/** A node that is running is left alone until the manager has taken the file, and then finishes its turns. */
export async function install(home: Home, manager: Manager, service: Service): Promise<Status> {
  const earlier = readText(manager.path);
  mkdirSync(home.logs, { recursive: true, mode: 0o700 });
  mkdirSync(dirname(manager.path), { recursive: true });
  writeAtomically(manager.path, await manager.render(service));
  await manager.enable().catch((error: unknown) => {
    if (earlier === undefined) rmSync(manager.path);
    else writeAtomically(manager.path, earlier);
    throw error;
  });
  if (await runningStatus(home)) await stopNode('wait');
  await manager.start();
  const status = await poll(START_MS, () => runningStatus(home));
  if (status) return status;
  throw new MeshError(
    'not_running',
    `The service is installed, but its node has not started. Run "acpmesh doctor", or see: ${manager.logs}`,
  );
}

/** Returns whether there was a service to remove. */
export async function uninstall(manager: Manager): Promise<boolean> {
  if (!existsSync(manager.path)) return false;
  await manager.disable();
  rmSync(manager.path);
  return true;
}
