import { existsSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { quote } from 'shell-quote';
import { messageOf } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import { formatBytes, MIB } from '../../base/limits.ts';
import { Git } from '../../workspace/git.ts';
import { type LoadedConfig, loadConfig } from '../load-config.ts';
import { type Finding, failed, faultsOr, ok, warning } from './check.ts';

/** The first with `GIT_CONFIG_GLOBAL`, which keeps the user's settings out of the node's stores. */
const OLDEST_GIT = '2.32';
const LEAST_FREE_BYTES = 100 * MIB;

export function checkConfig(home: Home): { config?: LoadedConfig; findings: Finding[] } {
  try {
    const config = loadConfig(home);
    const faults = Object.entries(config.dirs)
      .filter(([, path]) => !existsSync(path))
      .map(([name, path]) =>
        failed('config', `The shared directory "${name}" is missing: ${path}`, 'Create it, or correct "dirs".'),
      );
    const fine = existsSync(home.config) ? `${home.config} is valid` : 'There is no config.yaml, so the defaults hold';
    return { config, findings: faultsOr(faults, ok('config', fine)) };
  } catch (error) {
    return { findings: [failed('config', messageOf(error), `Correct ${home.config}`)] };
  }
}

function checkFiles(home: Home): Finding[] {
  const exposed = (mask: number, paths: string[]) =>
    paths.filter((path) => existsSync(path) && statSync(path).mode & mask);
  const secrets = exposed(0o077, [home.key, home.token, home.database, home.logs, home.stores, home.socket]);
  // Whoever can replace the config chooses the programs that the node runs.
  const writable = exposed(0o022, [home.dir, home.config]);
  const faults = [
    secrets.length > 0 &&
      failed('files', `Open to other users: ${secrets.join(', ')}`, `Run: chmod go= ${quote(secrets)}`),
    writable.length > 0 &&
      failed('files', `Other users can change ${writable.join(', ')}`, `Run: chmod go-w ${quote(writable)}`),
  ];
  return faultsOr(
    faults.filter((fault) => fault !== false),
    ok('files', 'The key, token, database and logs are private'),
  );
}

async function checkGit(): Promise<Finding> {
  const remedy = `Install git ${OLDEST_GIT} or newer, on the PATH that the node starts with.`;
  const said = await Git.user('/')
    .line(['version'])
    .catch(() => '');
  const version = /\d+\.\d+\S*/.exec(said)?.[0];
  if (!version) return failed('git', 'git cannot be run, so no task can carry a working tree', remedy);
  const old = version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0;
  return old ? failed('git', `git ${version} is too old`, remedy) : ok('git', `git ${version}`);
}

const nearestExisting = (path: string): string => (existsSync(path) ? path : nearestExisting(dirname(path)));

function checkDisks(home: Home, config: LoadedConfig | undefined): Finding[] {
  const paths = [config?.workDir ?? home.dir, home.dir].map(nearestExisting);
  const onePerDisk = new Map(paths.map((path) => [statSync(path).dev, path]));
  return [...onePerDisk.values()].map((path) => {
    const { bavail, bsize } = statfsSync(path);
    const free = `${formatBytes(bavail * bsize)} free at ${path}`;
    const remedy = 'Free some space, lower "keepDays", or move "workDir" or ACPMESH_HOME to another disk.';
    if (bavail * bsize < LEAST_FREE_BYTES) return failed('disk', `Only ${free}`, remedy);
    const tight = bavail * bsize < (config?.maxTreeMiB ?? 0) * MIB;
    return tight ? warning('disk', `${free}, less than one tree may bring`, remedy) : ok('disk', free);
  });
}

/** What can be checked whether or not a node is running. */
export async function checkMachine(home: Home, config: LoadedConfig | undefined): Promise<Finding[]> {
  return [...checkFiles(home), await checkGit(), ...checkDisks(home, config)];
}
