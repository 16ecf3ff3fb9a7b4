import { once } from 'node:events';
import { createServer } from 'node:net';
import { hostname } from 'node:os';
import { systemReason } from '../../base/errors.ts';
import type { Home } from '../../base/home.ts';
import type { Config } from '../config.ts';
import { type Diagnosis, diagnosisOf, type Finding, failed, faultsOr, ok } from './check.ts';
import { checkConfig, checkMachine } from './machine.ts';

async function portFaults(config: Config, key: 'listen' | 'http'): Promise<Finding[]> {
  const { host, port } = config[key];
  const server = createServer();
  try {
    await once(server.listen(port, host), 'listening');
    return [];
  } catch (error) {
    const message = `Cannot listen on ${host}:${port}: ${systemReason(error)}`;
    return [failed('ports', message, `Stop what is using it, or change "${key}" in config.yaml.`)];
  } finally {
    server.close();
  }
}

/** For a home with no node running, which is when the reason is most wanted. */
export async function diagnoseStopped(home: Home): Promise<Diagnosis> {
  const { config, findings } = checkConfig(home);
  findings.push(...(await checkMachine(home, config)));
  if (config) {
    const faults = await Promise.all([portFaults(config, 'listen'), portFaults(config, 'http')]);
    findings.push(...faultsOr(faults.flat(), ok('ports', 'Both ports are free')));
  }
  findings.push(failed('node', 'It is not running, so its peers and agents were not checked', 'Run: acpmesh up'));
  return diagnosisOf(findings.map((finding) => ({ node: config?.name ?? hostname(), ...finding })));
}
