import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { check } from '../../bench/faults/checker.ts';
import { startCluster } from '../../bench/faults/cluster.ts';
import { ALL_FAULTS, withFullDisk } from '../../bench/faults/faults.ts';
import { readLedger } from '../../bench/faults/inspect.ts';
import { faultRun, gather } from '../../bench/faults/run.ts';
import { connect } from '../../src/client/client.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { onStop } from '../support/nodes.ts';

const JOBS = 500;
/** Fixed, so that a change is judged on the same faults as the last. `npm run bench -- faults` draws new ones. */
const SEED = 84_801;

describeOnHosts('five hosts under faults', () => {
  test('every promise holds through every kind of fault', { timeout: 400_000 }, async () => {
    const seed = Number(process.env.ACPMESH_SEED ?? SEED);
    console.log(`The fault run has ACPMESH_SEED=${seed}`);
    const plan = { seed, jobs: JOBS, perSecond: 12, faults: ALL_FAULTS };
    const { report, history, evidence } = await faultRun(await startCluster(), plan);
    expect(report).toBeUndefined();
    expect(new Set(history.map(({ fault }) => fault))).toEqual(new Set(ALL_FAULTS.flat()));
    expect(evidence.runs.filter(({ finished }) => finished).length).toBeGreaterThan(JOBS / 2);
  });

  test('on a full disk a new task is refused, and one that is sent again goes on unharmed', async () => {
    const cluster = await startCluster();
    const machine = cluster.machine('n1');
    const { api } = machine;
    const task = { id: 'old', to: 'n1', prompt: JSON.stringify({ token: 'old', chunks: 100, pause: 50 }) };
    await api.delegate(task);
    await expect.poll(async () => (await api.show(task)).text).not.toBe('');
    await withFullDisk(machine, async () => {
      await expect(api.delegate({ ...task, id: 'new' })).rejects.toMatchObject({ code: 'storage' });
      await api.delegate(task);
    });
    expect(await api.wait(task)).toMatchObject({ state: 'completed' });
    expect(readLedger(cluster)).toHaveLength(1);
  });

  test('promises that are really broken show in the evidence', async () => {
    const cluster = await startCluster();
    const [{ api, disk }, , , worker, other] = cluster.machines;
    const order = (token, pause = 0) => JSON.stringify({ token, chunks: 1, pause });
    const request = (id) => ({ id, token: id, kind: 'task', caller: 'n1', retries: 0, accepted: true });

    for (const id of ['twice', 'again'])
      await api.wait(await api.delegate({ id, to: 'n4', prompt: order('twice'), cwd: cluster.project }));
    const checkout = readLedger(cluster)[0].cwd.split('/files/')[0];
    writeFileSync(join(worker.host.root, checkout, 'unrecorded'), 'nobody');
    await api.delegate({ id: 'endless', to: 'n1', prompt: order('endless', 120_000) });
    for (let i = 0; i < 10; i++) onStop((await connect({ home: join(disk, 'home') })).close);
    await api.managePeer({ name: other.name, action: 'remove' });

    const evidence = await gather(cluster, { requests: ['twice', 'endless', 'lost'].map(request), watches: [] }, 0);
    expect([...new Set(check(evidence).map(({ promise }) => promise))]).toEqual([
      'no accepted task is lost',
      'nothing runs more often than was asked',
      'all nodes agree on one ending',
      'no slot leaks',
      'no process leaks',
      'no checkout leaks',
      'no descriptor leaks',
      'membership converges',
    ]);
  });
});
