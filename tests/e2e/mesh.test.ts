import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { decodeToken, encodeToken } from '../../src/mesh/invites.ts';
import { runTask, shown, steps, testAgent } from '../support/agents.ts';
import { startMesh, startNode } from '../support/nodes.ts';

const agents = { a: testAgent() };
const startAll = (...names) => Promise.all(names.map((name) => startNode(name, { agents })));
const invite = async (node, ...flags) => (await node.run(['invite', ...flags])).stdout;

test('nodes that joined through different members all reach each other, also with the first one off', async () => {
  const [a, b, c] = await startAll('a', 'b', 'c');
  expect((await b.run(['join', '-'], { input: await invite(a) })).code).toBe(0);
  expect(await runTask(a, { to: 'b', prompt: 'at once' })).toMatchObject({ text: 'at once' });
  await c.join(b);
  expect(await c.states()).toEqual({ a: 'online', b: 'online' });
  await Promise.all([a, b, c].map((node) => node.run(['down'])));
  await Promise.all([b.up(), c.up()]);
  expect(await runTask(c, { to: 'b', prompt: 'still' })).toMatchObject({ text: 'still' });
  expect(await b.states()).toEqual({ a: 'offline', c: 'online' });
  expect(await b.run(['delegate', '--to', 'a', 'hi'])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('a is offline'),
  });
});

test('an invite is good for its uses and its time, and only with the node that made it', async () => {
  const [a, b, c] = await startAll('a', 'b', 'c');
  const [once, brief] = [await invite(a), await invite(a, '--ttl', '0.1')];
  const elsewhere = encodeToken({ ...decodeToken(once), addresses: [c.address] });
  expect((await b.json('join', elsewhere)).error.message).toContain('another node answered');
  expect((await b.run(['join', once.slice(0, 60)])).code).toBe(2);
  expect((await b.run(['join', once])).code).toBe(0);
  await sleep(100);
  for (const token of [once, brief]) expect((await c.json('join', token)).error.code).toBe('bad_invite');
  expect(await a.states()).toEqual({ b: 'online' });
});

test('two meshes are never merged, but a node can leave one for another', async () => {
  const [a, b, c] = await startAll('a', 'b', 'c');
  await b.join(a);
  const { id } = await runTask(b, { to: 'b', prompt: 'mine' });
  expect((await b.json('join', await invite(c))).error.code).toBe('conflict');
  await b.run(['leave']);
  await b.join(c);
  await expect.poll(() => a.states()).toEqual({});
  expect(await b.json('send', id, 'still mine')).toMatchObject({ state: 'completed', text: 'still mine' });
});

test('a worker takes work, but cannot start or read any, invite, or link to another worker', async () => {
  const [a, w1, w2] = await startAll('a', 'w1', 'w2');
  for (const worker of [w1, w2]) await worker.join(a, 'worker');
  expect(await runTask(a, { to: 'w1', prompt: 'hi' })).toMatchObject({ text: 'hi' });
  const { id } = await runTask(a, { to: 'a', prompt: 'private' });
  expect((await w1.json('delegate', '--to', 'a', 'hi')).error.code).toBe('forbidden');
  expect((await w1.json('show', id)).error.code).toBe('not_found');
  for (const args of [['invite'], ['peers', 'remove', 'a']])
    expect((await w1.json(...args)).error.code).toBe('forbidden');
  expect(await w1.states()).toEqual({ a: 'online', w2: 'offline' });
});

test('removal spreads, cancels the tasks of that node, and is undone only by a new invite', async () => {
  const { laptop, gpu, mini } = await startMesh({ laptop: { agents }, gpu: { agents }, mini: {} });
  const forever = steps({ say: 'on' }, { sleep: 60_000 });
  const tasks = [
    await (await laptop.api()).delegate({ to: 'gpu', prompt: forever }),
    await (await gpu.api()).delegate({ to: 'laptop', prompt: forever }),
  ];
  for (const { id } of tasks) await expect.poll(shown(gpu, id)).toMatchObject({ text: 'on' });
  expect((await mini.run(['peers', 'remove', 'laptop'])).code).toBe(0);
  for (const node of [gpu, laptop])
    for (const { id } of tasks) await expect.poll(shown(node, id)).toMatchObject({ state: 'cancelled' });
  expect(await gpu.states()).toEqual({ mini: 'online' });
  expect((await laptop.json('status')).role).toBe('removed');
  await laptop.join(mini);
  expect((await laptop.json('status')).id).not.toBe(laptop.id);
  expect(await runTask(laptop, { to: 'gpu', prompt: 'back' })).toMatchObject({ text: 'back' });
});

test('a node that was off when it was removed finds out when it returns', async () => {
  const { laptop, gpu } = await startMesh({ laptop: {}, gpu: {} });
  await laptop.run(['down']);
  await gpu.run(['peers', 'remove', 'laptop']);
  await laptop.up();
  await expect.poll(() => laptop.json('status')).toMatchObject({ role: 'removed' });
  expect(await gpu.states()).toEqual({});
});

test('a disabled peer gets no work until it is enabled, across a restart', async () => {
  const { laptop } = await startMesh({ laptop: {}, gpu: { agents } });
  for (const args of [['peers', 'disable', 'GPU'], ['down'], ['up']]) await laptop.run(args);
  expect(await laptop.json('peers')).toMatchObject([{ name: 'gpu', enabled: false, role: 'member' }]);
  expect((await laptop.run(['delegate', '--to', 'gpu', 'hi'])).code).toBe(4);
  await laptop.run(['peers', 'enable', 'gpu']);
  expect((await laptop.run(['delegate', '--to', 'gpu', 'hi'])).code).toBe(0);
});

test('an address hint finds a stranger, which can then be paired', async () => {
  const gpu = await startNode('gpu');
  const laptop = await startNode('laptop', { peers: [gpu.address] });
  await expect.poll(() => laptop.states()).toEqual({ gpu: 'unpaired' });
  expect((await laptop.run(['peers'])).stderr).toContain('acpmesh invite');
  expect((await laptop.json('delegate', '--to', 'gpu', 'hi')).error.message).toContain('not paired');
  await gpu.join(laptop);
  expect(await laptop.states()).toEqual({ gpu: 'online' });
});
