import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { audited, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh, startNode } from '../support/nodes.ts';

const targetsOf = (node) => async () => (await (await node.api()).agents()).agents.map(({ target }) => target);

/** Starts a task that runs until `finish` is called. */
async function held(node, to) {
  const go = join(scratch(), 'go');
  const api = await node.api();
  const { id } = await api.delegate({ to, prompt: steps({ say: 'on' }, { until: go }, { say: ' and done' }) });
  const finish = async () => {
    writeFileSync(go, '');
    expect(await api.wait({ id })).toMatchObject({ state: 'completed', text: 'on and done' });
  };
  return { id, finish, running: () => expect.poll(shown(node, id)).toMatchObject({ text: 'on' }) };
}

test('a saved config reaches the mesh by itself, and running tasks outlive their agents', async () => {
  const { laptop, gpu } = await startMesh({ laptop: {}, gpu: { agents: { kept: testAgent(), dropped: testAgent() } } });
  const tasks = [await held(laptop, 'gpu/kept'), await held(laptop, 'gpu/dropped')];
  for (const task of tasks) await task.running();
  gpu.configure({ agents: { added: testAgent(), kept: testAgent({}, { env: { FLAVOUR: 'new' } }) }, tags: ['cuda'] });
  await expect.poll(targetsOf(laptop)).toEqual(['gpu/added', 'gpu/kept']);
  expect((await runTask(laptop, { to: 'gpu/kept', prompt: steps({ tell: 'env' }) })).text).toContain('"FLAVOUR":"new"');
  expect(await runTask(laptop, { tags: ['cuda'], prompt: 'hi' })).toMatchObject({ state: 'completed' });
  for (const task of tasks) await task.finish();
});

test('a changed agent keeps its queue and its count of slots, and its idle process is stopped', async () => {
  const audit = join(scratch(), 'audit');
  const node = await startNode('gpu', {
    agents: { a: testAgent({}, { slots: 1 }), b: testAgent({ audit }, { spare: true }) },
  });
  const api = await node.api();
  await runTask(node, { to: 'gpu/b', prompt: 'hi' });
  const spare = () => audited(audit).filter(({ method }) => method === 'started')[1]?.pid;
  await expect.poll(spare).toBeDefined();
  const tasks = [await held(node, 'gpu/a'), await held(node, 'gpu/a'), await held(node, 'gpu/a')];
  await tasks[0].running();

  node.configure({ agents: { a: testAgent({}, { slots: 2, env: { X: 1 } }), b: testAgent() } });
  await api.reload();
  await tasks[1].running();
  expect((await api.agents()).agents[0]).toMatchObject({ slots: 2, running: 2, queued: 1 });
  await expect.poll(() => isAlive(spare())).toBe(false);
  for (const task of tasks) await task.finish();
});

test('a bad file changes nothing until it is corrected', async () => {
  const config = { agents: { a: testAgent() }, permissions: 'approve-reads' };
  const node = await startNode('gpu', config);
  const hints = async () => (await (await node.api()).status()).hints.join();
  node.configure({ agents: { b: { ...testAgent(), slots: 0 } } });
  await expect.poll(hints).toMatch(/config.yaml:1: agents.b.slots: Expected at least 1.*keeps its earlier config/s);
  expect(await node.run(['reload'])).toMatchObject({ code: 2, stderr: expect.stringContaining('agents.b.slots') });
  expect(await targetsOf(node)()).toEqual(['gpu/a']);
  const ask = { to: 'gpu', permissions: 'approve-all', prompt: steps({ ask: {} }) };
  expect((await runTask(node, ask)).text).toBe('[id-reject_once]');
  node.configure({ ...config, permissions: 'approve-all' });
  await expect.poll(hints).toBe('');
  expect((await runTask(node, ask)).text).toBe('[id-allow_once]');
});

test('a new name relinks under a running task, a taken port undoes the whole change, and `http` waits', async () => {
  const agents = { a: testAgent() };
  const { laptop, gpu } = await startMesh({ laptop: {}, gpu: { agents } });
  const task = await held(laptop, 'gpu');
  await task.running();

  gpu.configure({ name: 'big', agents: {}, listen: { host: '127.0.0.1', port: Number(laptop.address.split(':')[1]) } });
  expect((await gpu.json('reload')).error.message).toContain('in use');
  expect(await gpu.json('status')).toMatchObject({ name: 'gpu', addresses: [gpu.address], agents: [{ name: 'a' }] });

  gpu.configure({ name: 'big', agents, http: { port: 1 } });
  expect((await gpu.json('reload')).needRestart).toEqual(['http']);
  expect(await gpu.json('status')).toMatchObject({
    http: { url: gpu.url },
    hints: [expect.stringContaining('next starts')],
  });
  await expect.poll(() => laptop.states()).toEqual({ big: 'online' });
  await task.finish();
});

test('`reload` finds an agent that has just been installed', async () => {
  const bin = scratch();
  const node = await startNode('gpu', { agents: undefined }, { env: { PATH: bin } });
  writeFileSync(join(bin, 'gemini'), '', { mode: 0o755 });
  expect(await node.json('reload')).toEqual({ applied: ['agents'], needRestart: [] });
  expect(await targetsOf(node)()).toEqual(['gpu/gemini']);
  expect((await node.json('reload')).applied).toEqual([]);
});

test('a draining node finishes its tasks and takes pinned ones, but pools pass it over, also after a restart', async () => {
  const agents = { a: testAgent() };
  const { laptop, gpu } = await startMesh({ laptop: { agents }, gpu: { agents } });
  const task = await held(laptop, 'gpu');
  await task.running();
  const draining = gpu.spawn(['drain', '--wait']);
  await expect.poll(() => draining.stderr).toContain('Waiting for 1 task');
  // At once, so that the laptop may not have heard yet.
  const routed = await Promise.all([1, 2, 3, 4].map(() => runTask(laptop, { policy: 'round-robin', prompt: 'hi' })));
  expect(new Set(routed.map(({ peer, state }) => `${state} ${peer}`))).toEqual(new Set(['completed laptop']));
  expect(await runTask(laptop, { to: 'gpu', prompt: 'hi' })).toMatchObject({ state: 'completed' });
  expect(draining.child.exitCode).toBeNull();
  await task.finish();
  expect(await draining.done).toMatchObject({ code: 0, stdout: expect.stringContaining('idle') });

  await gpu.run(['down']);
  await gpu.up();
  await expect.poll(async () => (await laptop.run(['peers', 'list'])).stdout).toContain('online, draining');
  await gpu.run(['drain', '--off']);
  await expect.poll(async () => (await runTask(laptop, { policy: 'round-robin', prompt: 'hi' })).peer).toBe('gpu');
});
