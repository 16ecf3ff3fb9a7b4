import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sdkClient, tokenOf, transports } from '../support/acp-client.ts';
import { audited, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { fillHistory } from '../support/history.ts';
import { scratch, startMesh, startNode } from '../support/nodes.ts';

const agents = { a: testAgent() };
const trace = (digit) => `00-${digit.repeat(32)}-00f067aa0ba902b7-01`;

const spending = (inputTokens, amount, currency = 'USD') =>
  steps(
    { say: 'done' },
    { update: { sessionUpdate: 'usage_update', used: 1, size: 2, cost: { amount, currency } } },
    { end: { stopReason: 'end_turn', usage: { inputTokens, outputTokens: 7 } } },
  );

async function metricsOf(node) {
  const response = await fetch(`${node.url}/metrics`, { headers: { authorization: `Bearer ${await tokenOf(node)}` } });
  expect(response.headers.get('content-type')).toContain('text/plain; version=0.0.4');
  const samples = (await response.text()).matchAll(/^acpmesh_(.*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, name, value]) => [name, Number(value)]));
}

test('/metrics counts from the start, on the node that ran the task', async () => {
  const { laptop, gpu } = await startMesh({ laptop: {}, gpu: { agents: { a: testAgent({}, { slots: 1 }) } } });
  await runTask(laptop, { prompt: spending(100, 0.5) });
  await runTask(laptop, { to: 'gpu', prompt: steps({ exit: 1 }) });
  await runTask(laptop, { to: 'gpu', prompt: spending(-5, 0) });
  const api = await laptop.api();
  const go = join(scratch(), 'go');
  const open = await Promise.all([1, 2].map(() => api.delegate({ to: 'gpu', prompt: steps({ until: go }) })));
  expect((await fetch(`${gpu.url}/metrics`)).status).toBe(401);
  await expect
    .poll(() => metricsOf(gpu))
    .toMatchObject({
      'tasks_total{agent="a",state="completed"}': 2,
      'tasks_total{agent="a",state="failed"}': 1,
      'tasks_total{agent="a",state="cancelled"}': 0,
      'tokens_total{agent="a",direction="input"}': 100,
      'tokens_total{agent="a",direction="output"}': 14,
      'cost_total{agent="a",currency="USD"}': 0.5,
      'queue_wait_seconds_count{agent="a"}': 4,
      'first_text_seconds_count{agent="a"}': 2,
      'slots{agent="a"}': 1,
      'slots_used{agent="a"}': 1,
      'queue_length{agent="a"}': 1,
      [`link_up{peer="laptop",peer_id="${laptop.id}"}`]: 1,
    });
  writeFileSync(go, '');
  for (const task of open) await api.wait(task);
  expect(await metricsOf(gpu)).toMatchObject({ 'tasks_total{agent="a",state="completed"}': 4 });

  await gpu.run(['down']);
  await expect
    .poll(() => metricsOf(laptop))
    .toMatchObject({
      pool_wait_seconds_count: 1,
      [`link_up{peer="gpu",peer_id="${gpu.id}"}`]: 0,
    });
  expect(Object.keys(await metricsOf(laptop)).filter((name) => name.startsWith('tasks_total'))).toEqual([]);
});

test("a traceparent follows each turn to the agent, and into both nodes' logs", async () => {
  const audit = join(scratch(), 'audit');
  const { laptop, gpu } = await startMesh({
    laptop: {},
    gpu: { agents: { a: testAgent({ audit }), plain: { program: ['printenv', 'TRACEPARENT'] } } },
  });
  const { agent } = await sdkClient(transports.stdio(laptop, { to: 'gpu' }));
  const { sessionId } = await agent.request('session/new', { cwd: laptop.cwd, mcpServers: [] });
  for (const traceparent of [trace('a'), trace('b'), trace('0'), 'junk\n', 7, undefined]) {
    const prompt = [{ type: 'text', text: 'hi' }];
    await agent.request('session/prompt', { sessionId, prompt, _meta: { traceparent, other: 1 } });
  }
  const prompts = audited(audit).filter(({ method }) => method === 'session/prompt');
  expect(prompts.map(({ params }) => params._meta)).toEqual([
    { traceparent: trace('a') },
    { traceparent: trace('b') },
    ...Array(4).fill(undefined),
  ]);
  const fanned = await laptop.run(['fanout', '--to', 'gpu/plain', 'hi'], { env: { TRACEPARENT: trace('c') } });
  expect(fanned.stdout).toContain(trace('c'));

  for (const node of [laptop, gpu]) {
    const logged = async () =>
      (await node.json('logs')).filter(({ task, traceparent }) => task === sessionId && traceparent);
    await expect
      .poll(async () => (await logged()).map(({ msg, traceparent }) => [msg, traceparent]))
      .toEqual(['a', 'b'].flatMap((digit) => ['turn began', 'turn ended'].map((msg) => [msg, trace(digit)])));
  }
});

test('usage counts each task once, keeps currencies apart, and names a peer that did not answer', async () => {
  const { laptop, gpu } = await startMesh({ laptop: { agents }, gpu: { agents } });
  const api = await laptop.api();
  await api.wait(await api.fanout({ prompt: spending(1000, 0.25) }));
  await runTask(laptop, { to: 'gpu', prompt: steps({ exit: 1 }) });
  await runTask(gpu, { to: 'gpu', prompt: spending(10, 2, 'EUR') });
  const rowOf = ({ rows }) => rows.find(({ peer }) => peer === 'gpu');

  expect(rowOf(await laptop.json('usage'))).toMatchObject({ agent: 'a', tasks: 2, failed: 1, inputTokens: 1000 });
  const whole = await laptop.json('usage', '--mesh', '--since', '1h');
  expect(rowOf(whole)).toMatchObject({ tasks: 3, inputTokens: 1010, outputTokens: 14 });
  expect(whole.total).toMatchObject({ tasks: 4, inputTokens: 2010 });
  expect(whole.total.cost).toEqual(
    expect.arrayContaining([
      { amount: 0.5, currency: 'USD' },
      { amount: 2, currency: 'EUR' },
    ]),
  );
  expect((await laptop.json('usage', '--since', '2999-01-01')).rows).toEqual([]);

  await gpu.run(['down']);
  expect(await laptop.run(['usage', '--mesh'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Total +3 +1 .* 2,000 +14 +0.5 USD/),
    stderr: expect.stringContaining('No answer from gpu'),
  });
});

test('reports read a long history to its first task', async () => {
  const node = await startNode('gpu', { agents: { a1: testAgent() } });
  await runTask(node, { to: 'gpu', prompt: spending(3, 1) });
  await fillHistory(node, 6500);
  const { rows, total } = await node.json('usage');
  expect(rows.map(({ tasks }) => tasks)).toEqual([1625, 1625, 1625, 1625]);
  expect(total).toMatchObject({ inputTokens: 19_500, cost: [{ amount: 6500, currency: 'USD' }] });
  expect(await node.json('audit', '-n', '10000')).toHaveLength(6500);
});

test('audit shows who started, approved, invited and removed what, once each', async () => {
  const { laptop, gpu, desk } = await startMesh({ laptop: {}, gpu: { agents }, desk: {} });
  const [api, deskApi] = [await laptop.api(), await desk.api()];
  const title = 'rm \u001b[2K-rf\u0000 build';
  const { id } = await api.delegate({ to: 'gpu', prompt: steps({ ask: { title } }, { ask: { title: 'push' } }) });
  for (const [who, allow, asked] of [
    [deskApi, true, title],
    [api, false, 'push'],
  ]) {
    await expect.poll(shown(gpu, id)).toMatchObject({ requests: [{ toolCall: { title: asked } }] });
    await expect.poll(async () => (await who.show({ id })).requests[0]?.toolCall.title).toBe(asked);
    await who.answer({ id, allow });
  }
  await api.wait({ id });
  await deskApi.wait(await deskApi.send({ id, prompt: 'more' }));
  await (await gpu.api()).drain({ draining: true });
  await api.managePeer({ name: 'desk', action: 'disable' });
  await api.managePeer({ name: 'desk', action: 'remove' });
  await laptop.run(['down']);
  await laptop.up();
  await expect.poll(() => laptop.states()).toMatchObject({ gpu: 'online' });

  const entries = await laptop.json('audit', '--mesh');
  expect(entries.map(({ by, action, task, what }) => `${by} ${action} ${task === id ? 'it' : what}`).sort()).toEqual([
    'desk approved it',
    'desk continued it',
    'gpu drained gpu',
    'laptop admitted desk as a member',
    'laptop admitted gpu as a member',
    'laptop denied it',
    'laptop disabled desk',
    'laptop invited up to 1 member, for 10m',
    'laptop invited up to 1 member, for 10m',
    'laptop removed desk',
    'laptop started it',
  ]);
  expect(entries[0].action).toBe('removed');
  expect(await gpu.json('audit', '--by', 'DESK', '--action', 'approved')).toMatchObject([{ what: title, on: 'gpu/a' }]);
  expect((await gpu.run(['audit'])).stdout).toContain('rm \\u001b[2K-rf\\u0000 build');
});
