// How soon a silent peer is left out of routing, and how soon a machine that slept is back.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { onStop, program, startNode, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { startTestnet, type Testnet } from '../tests/support/testnet.ts';
import { seeded, timed } from './statistics.ts';
import type { Row } from './table.ts';

const ROUNDS = 6;

interface Pair {
  net: Testnet;
  desk: TestNode;
  laptop: TestNode;
}

/** Asks every 10 ms, where `poll` would slow down. */
async function untilRouted(from: TestNode, to: TestNode, wanted: boolean): Promise<void> {
  const api = await from.api();
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(10)) {
    const { candidates } = await api.explain({ prompt: 'hello' });
    if (candidates.some(({ target, excluded }) => target === `${to.name}/load` && !excluded) === wanted) return;
  }
  assert.fail(`${from.name} never changed its mind about ${to.name}`);
}

/** Stops the laptop's node and its traffic, so that neither end is told, and returns how long routing took to notice. */
async function silence({ net, desk, laptop }: Pair): Promise<number> {
  process.kill(laptop.pid, 'SIGSTOP');
  const [noticed] = await Promise.all([
    timed(() => untilRouted(desk, laptop, false)),
    net.cut(net.host(1), net.host(2)),
  ]);
  return noticed;
}

/** From when the laptop has both its process and its network, until a task has run each way. */
async function wake({ net, desk, laptop }: Pair, networkLateMs: number): Promise<number> {
  if (networkLateMs > 0) process.kill(laptop.pid, 'SIGCONT');
  await sleep(networkLateMs);
  await net.heal();
  process.kill(laptop.pid, 'SIGCONT');
  return timed(async () => {
    await untilRouted(desk, laptop, true);
    await exchange(desk, laptop);
  });
}

async function exchange(a: TestNode, b: TestNode): Promise<void> {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    const api = await from.api();
    assert.equal((await api.wait(await api.delegate({ to: to.name, prompt: 'hello' }))).text, 'hello');
  }
}

async function measure(rounds: number): Promise<Row[]> {
  const net = await startTestnet(2);
  onStop(net.stop);
  const agents = { load: { command: [process.execPath, program('load-agent')], reuse: true } };
  const desk = await startNode('desk', { agents }, { host: net.host(1) });
  const laptop = await startNode('laptop', { agents }, { host: net.host(2) });
  await laptop.join(desk);
  await exchange(desk, laptop);
  const random = seeded(1);
  const noticed: number[] = [];
  const rows: Row[] = [];
  for (const how of ['as it was', 'at a new address', 'before its network']) {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) {
      await sleep(random() * 1500);
      noticed.push(await silence({ net, desk, laptop }));
      await sleep(random() * 4000);
      if (how === 'at a new address') await net.host(2).readdress(100 + round);
      times.push(await wake({ net, desk, laptop }, how === 'before its network' ? 500 + random() * 4000 : 0));
    }
    const target = { of: 'figure', bound: 'at most', must: 3000 } as const;
    rows.push({ work: `A laptop wakes ${how}, slowest of ${rounds}, ms`, ours: Math.max(...times), target });
  }
  const target = { of: 'figure', bound: 'at most', must: 5000 } as const;
  return [
    { work: `A silent peer leaves routing, slowest of ${noticed.length}, ms`, ours: Math.max(...noticed), target },
    ...rows,
  ];
}

export const outages = ({ scale }: { scale: number }): Promise<Row[]> =>
  measure(Math.ceil(ROUNDS * scale)).finally(stopAll);
