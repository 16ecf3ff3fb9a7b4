import assert from 'node:assert/strict';
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../../src/base/async.ts';
import { type Client, connect } from '../../src/client/client.ts';
import { repository } from '../../tests/support/git.ts';
import { onStop, program, scratch, TestNode } from '../../tests/support/nodes.ts';
import { startTestnet, type TestHost, type Testnet } from '../../tests/support/testnet.ts';

export const MEMBERS = ['n1', 'n2', 'n3'];
export const NAMES = [...MEMBERS, 'n4', 'n5'];
/** How long an unused agent process is kept. */
export const KEEP_SECONDS = 2;

/** A node whose home and work are on a small disk that only its host has. */
export interface Machine {
  name: string;
  role: 'member' | 'worker';
  host: TestHost;
  node: TestNode;
  api: Client;
  /** The node's disk, as seen from outside the host. */
  disk: string;
  /** How many descriptors it had before any work. */
  descriptors: number;
}

export interface Cluster {
  net: Testnet;
  machines: Machine[];
  machine(name: string): Machine;
  /** The file in which the agents write down what they do. */
  ledger: string;
  /** A repository for tasks to carry. */
  project: string;
  /** The one visitor that has joined, left the network and not been removed. */
  guest?: string;
}

export const descriptorsOf = ({ pid }: TestNode): number => readdirSync(`/proc/${pid}/fd`).length;

/** The processes on a machine besides its node: agents, and now and then a git. */
export const othersOn = async ({ host, node }: Machine): Promise<number[]> =>
  (await host.pids()).filter((pid) => pid !== node.pid);

/** Each peer's role and state, as a machine lists them and as they are while there is no fault. */
export async function peersOf({ machines, guest }: Cluster, self: Machine) {
  const paired = (await self.api.peers()).peers.filter(({ state }) => state !== 'unpaired');
  const linked = ({ role }: Machine) => (role === 'worker' && self.role === 'worker' ? 'offline' : 'online');
  const real = machines
    .filter((other) => other !== self)
    .map((other) => [other.name, `${other.role} ${linked(other)}`]);
  return {
    listed: Object.fromEntries(paired.map(({ name, role, state }) => [name, `${role} ${state}`])),
    real: Object.fromEntries(guest ? [...real, [guest, 'worker offline']] : real),
  };
}

async function startMachine(name: string, host: TestHost, ledger: string): Promise<Machine> {
  const witness = { command: [process.execPath, program('witness'), ledger, name], timeouts: { keep: KEEP_SECONDS } };
  const agents = { shared: { ...witness, reuse: true, slots: 6 }, solo: { ...witness, slots: 2 } };
  const node = new TestNode(name, { agents }, { host });
  // It is mounted in the host alone, and goes with it.
  await host.exec(['mount', '-t', 'tmpfs', '-o', 'size=160m', 'tmpfs', node.dir]);
  const disk = join(host.root, node.dir);
  cpSync(node.dir, disk, { recursive: true });
  await node.up();
  const api = await connect({ home: join(disk, 'home') });
  onStop(api.close);
  return { name, role: MEMBERS.includes(name) ? 'member' : 'worker', host, node, api, disk, descriptors: 0 };
}

/** Three members and two workers, with the default network settings. */
export async function startCluster(): Promise<Cluster> {
  const ledger = join(scratch(), 'ledger');
  const project = repository({ 'README.md': 'A project\n' });
  const net = await startTestnet(NAMES.length);
  onStop(net.stop);
  const machines = await Promise.all(NAMES.map((name, i) => startMachine(name, net.host(i + 1), ledger)));
  const machine = (name: string) => machines.find((one) => one.name === name) ?? assert.fail(`no machine ${name}`);
  for (const { api, role } of machines.slice(1)) await api.join(await machine('n1').api.invite({ role }));
  const cluster = { net, machines, machine, ledger, project };
  for (const one of machines) {
    const linked = async () => {
      const { listed, real } = await peersOf(cluster, one);
      return Object.keys(real).every((name) => listed[name] === real[name]);
    };
    assert.ok(await poll(30_000, linked), `${one.name} did not link to its peers`);
  }
  for (const one of machines) one.descriptors = descriptorsOf(one.node);
  return cluster;
}
