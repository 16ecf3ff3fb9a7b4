// A mesh of real nodes on test hosts, grown from 4 to 40. All are members, so every pair has a link.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { poll } from '../src/base/async.ts';
import { messageOf } from '../src/base/errors.ts';
import { onStop, program, startNode, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { startTestnet } from '../tests/support/testnet.ts';
import { median, timed } from './statistics.ts';
import type { Row, Target } from './table.ts';
import { connections, cpuMs, residentMiB, sentBytes } from './usage.ts';

const SIZES = [4, 10, 20, 40];
/** V8 collects and compiles for a while after work. */
const REST_MS = 12_000;
/** One round of mDNS questions. */
const IDLE_MS = 15_000;

const atMost = (must: number): Target => ({ of: 'figure', bound: 'at most', must });

/** On an overloaded machine a join can pair, and then give up before its link is made. */
async function joined(node: TestNode, inviter: TestNode): Promise<boolean> {
  try {
    await node.join(inviter);
    return true;
  } catch (error) {
    if (messageOf(error).includes('is paired')) return false;
    throw error;
  }
}

async function converged(nodes: TestNode[]): Promise<void> {
  for (const node of nodes) {
    const linked = async () => (await (await node.api()).status()).peers.online === nodes.length - 1;
    assert.ok(await poll(120_000, linked), `${node.name} did not link to every peer`);
  }
}

async function idle(nodes: TestNode[]): Promise<Row[]> {
  await sleep(REST_MS);
  const before = nodes.map(({ pid }) => ({ pid, cpu: cpuMs(pid), sent: sentBytes(pid) }));
  const ms = await timed(() => sleep(IDLE_MS));
  const shares = before.map(({ pid, cpu }) => ((cpuMs(pid) - cpu) / ms) * 100);
  return [
    { work: 'links', ours: nodes.reduce((sum, { pid }) => sum + connections(pid), 0) / 2 },
    { work: 'idle, median node, % of a core', ours: median(shares) },
    { work: 'idle, busiest node, % of a core', ours: Math.max(...shares), target: atMost(1) },
    {
      work: 'idle, bytes a node sends each second',
      ours: median(before.map(({ pid, sent }) => ((sentBytes(pid) - sent) / ms) * 1000)),
    },
    { work: 'memory of a node, MiB', ours: median(nodes.map(({ pid }) => residentMiB(pid))) },
  ];
}

async function fanout(caller: TestNode, size: number): Promise<Row[]> {
  const api = await caller.api();
  const once = async () => {
    const { results = [] } = await api.wait(await api.fanout({ prompt: 'hello' }));
    assert.equal(results.filter(({ text }) => text === 'hello').length, size);
  };
  return [
    { work: 'fan-out to all, starting their agents, ms', ours: await timed(once) },
    { work: 'fan-out to all, again, ms', ours: await timed(once) },
  ];
}

async function grow(sizes: number[]): Promise<Row[]> {
  const net = await startTestnet(Math.max(...sizes));
  onStop(net.stop);
  const agents = { load: { command: [process.execPath, program('load-agent')], reuse: true } };
  const nodes: TestNode[] = [];
  const rows: Row[] = [];
  for (const size of sizes) {
    const fresh: TestNode[] = [];
    let late = 0;
    for (const host of net.hosts.slice(nodes.length, size))
      fresh.push(await startNode(host.name, { agents }, { host }));
    for (const node of fresh) {
      // Through the newest member, so that admissions have to spread.
      const inviter = nodes.at(-1);
      if (inviter && !(await joined(node, inviter))) late += 1;
      nodes.push(node);
    }
    const linked = {
      work: 'last join to all links up, ms',
      ours: await timed(() => converged(nodes)),
      target: atMost(10_000),
    };
    const measured = [
      linked,
      { work: 'joins that gave up waiting for their link', ours: late, target: atMost(0) },
      ...(await idle(nodes)),
      ...(await fanout(nodes[0] ?? assert.fail(), size)),
    ];
    rows.push(...measured.map((row) => ({ ...row, work: `${size} nodes: ${row.work}` })));
  }
  return rows;
}

export const growth = ({ scale }: { scale: number }): Promise<Row[]> =>
  grow(SIZES.map((size) => Math.max(2, Math.round(size * scale)))).finally(stopAll);
