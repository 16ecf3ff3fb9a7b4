import { once } from 'node:events';
import { connect, isIPv4 } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Bonjour } from 'bonjour-service';
import { ignore } from '../../base/async.ts';
import { systemReason } from '../../base/errors.ts';
import { count } from '../../base/figures.ts';
import { formatAddress, localHosts } from '../../mesh/addresses.ts';
import { isLoopback } from '../config.ts';
import type { Services } from '../services.ts';
import { type Finding, failed, faultsOr, ok, unverified, warning } from './check.ts';

const CONNECT_MS = 2000;
const LISTEN_MS = 1200;

async function portFaults(host: string, port: number): Promise<Finding[]> {
  const socket = connect(port, host);
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CONNECT_MS) });
    return [];
  } catch (error) {
    const why = error instanceof Error && error.name === 'AbortError' ? 'no answer' : systemReason(error);
    const message = `This machine cannot connect to its own ${formatAddress(host, port)}: ${why}`;
    return [failed('ports', message, `Allow TCP port ${port} in its firewall.`)];
  } finally {
    socket.destroy();
  }
}

export async function checkPorts({ config, mesh: { network }, httpUrl }: Services): Promise<Finding[]> {
  const hosts = localHosts(config.listen.host);
  const faults = await Promise.all([
    ...hosts.slice(0, 1).map((host) => portFaults(host, network.port)),
    portFaults(config.http.host, Number(new URL(httpUrl).port || 80)),
  ]);
  const reach = hosts.every(isLoopback) ? ' (this machine only)' : '';
  return faultsOr(faults.flat(), ok('ports', `Links on ${network.addresses.join(', ')}${reach}, and ${httpUrl}`));
}

/** The ids of the nodes that answer a question sent on each of these interfaces. */
async function browse(hosts: string[]): Promise<Set<string>> {
  const heard = new Set<string>();
  const browsers = hosts.map((host) => {
    const bonjour = new Bonjour({ interface: host, bind: '0.0.0.0' } as object, ignore);
    responderOf(bonjour).on('error', ignore);
    bonjour.find({ type: 'acpmesh' }, ({ name }) => heard.add(name));
    return bonjour;
  });
  await sleep(LISTEN_MS);
  for (const bonjour of browsers) bonjour.destroy();
  return heard;
}

const responderOf = (bonjour: Bonjour) => (bonjour as unknown as { server: { mdns: NodeJS.EventEmitter } }).server.mdns;

export async function checkMulticast({ config, mesh }: Services): Promise<Finding> {
  if (!config.mdns) return ok('multicast', 'mDNS is turned off');
  const remedy = 'Allow UDP port 5353 to 224.0.0.251, or name peers under "peers" and set "mdns: false".';
  const problem = mesh.network.discovery?.problem;
  if (problem) return failed('multicast', problem, remedy);
  const hosts = localHosts(config.listen.host).filter((host) => isIPv4(host) && !isLoopback(host));
  if (hosts.length === 0) {
    const where = 'Connect to a network, check "listen" in config.yaml, or set "mdns: false".';
    return warning('multicast', 'The node listens on no IPv4 network, so mDNS reaches nobody', where);
  }
  const heard = await browse(hosts);
  if (!heard.delete(mesh.id)) return failed('multicast', 'This node does not hear its own mDNS answer', remedy);
  if (heard.size > 0) return ok('multicast', `mDNS finds ${count(heard.size, 'other node')}`);
  const message = 'mDNS works on this machine, but no other node answered';
  return unverified('multicast', message, `Is one up on this network? ${remedy}`);
}
