import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignore, poll } from '../../src/base/async.ts';
import { startNode } from '../../tests/support/nodes.ts';
import { type Cluster, type Machine, MEMBERS, othersOn } from './cluster.ts';
import type { Dice } from './dice.ts';

/** Does harm to `victim`, and undoes it. */
type Fault = (victim: Machine, cluster: Cluster, dice: Dice) => Promise<void>;

/** Some outages end before any peer notices, and some outlast the wait before a retry. */
const outage = (dice: Dice) => sleep(dice.pick([1000, 3000, 6000, 6000, dice.between(500, 16_000)]));

function signal(pids: number[], name: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // It has exited since it was listed.
    }
  }
}

async function freeze(pids: number[], dice: Dice): Promise<void> {
  signal(pids, 'SIGSTOP');
  await outage(dice);
  signal(pids, 'SIGCONT');
}

export async function withFullDisk({ host, node, disk, api }: Machine, meanwhile: () => Promise<void>): Promise<void> {
  // SQLite writes over its old log for a while, and the node frees files, so fill it until the journal feels it.
  await poll(10_000, async () => {
    await host.exec(['sh', '-c', 'cat /dev/zero >>"$0"', join(node.dir, 'filler')]).catch(ignore);
    return (await api.status()).hints.some((hint) => hint.includes('journal'));
  });
  await meanwhile();
  rmSync(join(disk, 'filler'));
}

let guests = 0;

const faults = {
  async 'kill node'({ node }, _, dice) {
    await node.kill();
    await sleep(dice.between(0, 3000));
    await node.up();
  },
  'kill agents': async (victim) => signal(await othersOn(victim), 'SIGKILL'),
  'freeze node': ({ node }, _, dice) => freeze([node.pid], dice),
  'freeze agents': async (victim, _, dice) => freeze(await othersOn(victim), dice),
  'fill disk': (victim, _, dice) => withFullDisk(victim, () => sleep(dice.between(500, 3000))),
  async 'kill node on full disk'(victim) {
    await withFullDisk(victim, () => victim.node.kill());
    await victim.node.up();
  },
  async partition(victim, { net, machines }, dice) {
    const others = dice.shuffled(machines.filter((one) => one !== victim));
    const side = [victim, ...others.splice(0, dice.between(0, 1))];
    for (const near of side) for (const far of others) await net.cut(near.host, far.host);
    await outage(dice);
    await net.heal();
  },
  async 'cut one link'(victim, { net, machine }, dice) {
    await net.cut(victim.host, machine(dice.pick(MEMBERS.filter((name) => name !== victim.name))).host);
    await outage(dice);
    await net.heal();
  },
  // Each host has ten addresses of its own.
  'change address': (victim, { machines }, dice) =>
    victim.host.readdress(100 + machines.indexOf(victim) * 10 + dice.between(0, 9)),
  async 'change members'(_, cluster, dice) {
    const { api, host } = cluster.machine(dice.pick(MEMBERS));
    const name = `guest${++guests}`;
    const guest = await startNode(name, { listen: { port: 0 }, http: { port: 0 } }, { host });
    const knowsLast = async () => (await api.peers()).peers.some((peer) => peer.name === cluster.guest && peer.role);
    if (cluster.guest) {
      await poll(60_000, knowsLast);
      await api.managePeer({ name: cluster.guest, action: 'remove' });
    }
    // The host's address may change between the invite and the join.
    const joined = async () => (await guest.api()).join(await api.invite({ role: 'worker' }));
    if (!(await poll(30_000, () => joined().catch(() => undefined)))) await joined();
    cluster.guest = name;
    await guest.run(['down', '--now']);
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof faults;

/** The lanes run side by side, so that a fault of the network can meet one of a machine. */
export const ALL_FAULTS: FaultName[][] = [
  ['kill node', 'kill agents', 'freeze node', 'freeze agents', 'fill disk', 'kill node on full disk', 'change members'],
  ['partition', 'cut one link', 'change address'],
];

/** Goes through a lane's faults in shuffled order, at least once and then until `enough`. */
export async function inflict(
  cluster: Cluster,
  lane: FaultName[],
  dice: Dice,
  enough: () => boolean,
  tell: (fault: FaultName, victim: string) => void,
): Promise<void> {
  for (let round = 0; round === 0 || !enough(); round++) {
    for (const name of dice.shuffled(lane)) {
      if (round > 0 && enough()) return;
      await sleep(dice.between(500, 2500));
      const victim = dice.pick(cluster.machines);
      tell(name, victim.name);
      await faults[name](victim, cluster, dice.fork());
    }
  }
}
