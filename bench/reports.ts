// How long `usage` and `audit` take over a long history, and how long they hold up the node.
import assert from 'node:assert';
import { fillHistory } from '../tests/support/history.ts';
import { startNode, stopAll } from '../tests/support/nodes.ts';
import { median, timed } from './statistics.ts';
import type { Row } from './table.ts';

const ROUNDS = 5;

export async function reports({ scale }: { scale: number }): Promise<Row[]> {
  const total = Math.max(50, Math.ceil(100_000 * scale));
  try {
    const node = await startNode('box', { agents: { a1: { program: ['cat'] } } });
    const api = await node.api();
    await api.wait(await api.delegate({ to: 'box', prompt: 'Find out why the test is flaky. '.repeat(10) }));
    await fillHistory(node, total);

    const workloads = {
      usage: async () => assert.equal((await api.usage()).total.tasks, total),
      audit: async () => assert.equal((await api.audit()).entries.length, 50),
      'audit --by, which finds nothing': async () =>
        assert.equal((await api.audit({ by: 'nobody' })).entries.length, 0),
    };
    const rows: Row[] = [];
    const stalls: number[] = [];
    for (const [name, work] of Object.entries(workloads)) {
      const times: number[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        const done = timed(work).then((ms) => times.push(ms));
        while (times.length === round) stalls.push(await Promise.race([timed(() => api.peers()), done.then(() => 0)]));
      }
      rows.push({ work: `${name}, of ${total} tasks, ms`, ours: median(times) });
    }
    return [...rows, { work: 'Slowest other call meanwhile, ms', ours: Math.max(...stalls) }];
  } finally {
    await stopAll();
  }
}
