import { copyFileSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listProcesses } from '../../src/base/process-table.ts';
import { type NodeOptions, program, scratch, startNode, type TestNode } from './nodes.ts';
import { startTestnet, type TestHost, type Testnet } from './testnet.ts';

/** The base image of `servers`: Node, BusyBox, git and the test agent, but no npm. */
export const BASE = 'testnet/agent:base';

export const docker = async (host: TestHost, ...args: string[]): Promise<string> =>
  (await host.exec(['docker', ...args])).trim();

/** Builds an image on a host, from a Dockerfile's lines and the files that it copies. */
export async function buildImage(host: TestHost, tag: string, lines: string[], files: Record<string, string> = {}) {
  const dir = mkdtempSync(join(host.dir, 'context-'));
  for (const [name, from] of Object.entries(files)) copyFileSync(from, join(dir, name));
  writeFileSync(join(dir, 'Dockerfile'), lines.join('\n'));
  await docker(host, 'build', '-q', '-t', tag, dir);
}

export async function startEngine(host: TestHost): Promise<void> {
  await host.dockerd();
  const lines = [`FROM ${await host.baseImage()}`, 'COPY agent.mjs /opt/'];
  await buildImage(host, BASE, lines, { 'agent.mjs': program('test-agent') });
}

/** A network whose h1 is a laptop and whose other hosts run sshd. The first `engines` of those run an engine too. */
export async function servers(count: number, engines = count): Promise<Testnet> {
  const net = await startTestnet(count + 1);
  try {
    await Promise.all(net.hosts.slice(1).flatMap((host, i) => [host.sshd(), i < engines && startEngine(host)]));
    return net;
  } catch (error) {
    await net.stop();
    throw error;
  }
}

/** The config of the test agent, as `BASE` has it. */
export const containedAgent = (...flags: string[]) => ({ command: ['node', '/opt/agent.mjs', ...flags], spare: false });

export function configFile(config: object = { agents: { a: containedAgent() } }): string {
  const path = join(scratch(), 'worker.yaml');
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** The arguments of a deployment with the test agent. Later options replace earlier ones. */
export const deployArgs = (net: Testnet, ...more: string[]): string[] => [
  ...['deploy', '--ssh-config', net.sshConfig, '--base-image', BASE, '--config', configFile()],
  ...more,
];

export const laptopOn = (net: Testnet, env?: NodeOptions['env']): Promise<TestNode> =>
  startNode('laptop', {}, { host: net.host(1), env });

/** The names of an engine's containers and volumes. */
export async function holdings(host: TestHost): Promise<{ containers: string[]; volumes: string[] }> {
  const names = async (...args: string[]) => (await docker(host, ...args)).split('\n').filter(Boolean).sort();
  const [containers, volumes] = await Promise.all([
    names('ps', '-a', '--format={{.Names}}'),
    names('volume', 'ls', '-q'),
  ]);
  return { containers, volumes };
}

/** Leaves an engine with its images alone. */
export async function clear(host: TestHost): Promise<void> {
  const { containers, volumes } = await holdings(host);
  if (containers.length > 0) await docker(host, 'rm', '-f', ...containers);
  if (volumes.length > 0) await docker(host, 'volume', 'rm', ...volumes);
}

/** Restarts a host's sshd with settings that outrank its own. Returns the way back. */
export async function reconfigureSshd(host: TestHost, ...lines: string[]): Promise<() => Promise<void>> {
  const path = join(host.dir, 'sshd_config');
  const before = readFileSync(path, 'utf8');
  const use = async (text: string) => {
    await host.stop('sshd');
    writeFileSync(path, text);
    await host.sshd();
  };
  await use([...lines, before].join('\n'));
  return () => use(before);
}

/** Ends the connections that a host's sshd is serving. */
export function dropSshSessions(host: TestHost): void {
  const sshd = Number.parseInt(readFileSync(join(host.dir, 'sshd.pid'), 'utf8'), 10);
  for (const { pid, parent } of listProcesses()) if (parent === sshd) process.kill(pid, 'SIGKILL');
}
