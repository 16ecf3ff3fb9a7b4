import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';

const worker = { agents: { a: testAgent(), b: testAgent() } };
const stuck = { agents: { a: { program: ['sleep', '60'] } } };
const outline = ({ results }) =>
  Object.fromEntries(results.map(({ peer, agent, state }) => [`${peer}/${agent}`, state]));

test("asks each enabled node's default agent, or all agents, or those named", async () => {
  const { laptop, two } = await startMesh({ laptop: {}, one: worker, two: worker, off: worker });
  await laptop.run(['peers', 'disable', 'off']);
  const result = await laptop.json(
    'fanout',
    steps({ say: 'hi' }, { end: { stopReason: 'end_turn', usage: { inputTokens: 1000, outputTokens: 200 } } }),
  );
  expect(result).toMatchObject({
    state: 'completed',
    usage: { inputTokens: 2000 },
    results: [
      { peer: 'one', text: 'hi' },
      { peer: 'two', text: 'hi' },
    ],
  });
  expect(result.text).toMatch(/## one\/a \(completed, .*1,200 tokens.*\)\n\nhi\n/);
  expect(outline(await two.json('show', result.id))).toEqual(outline(result));
  expect((await laptop.json('fanout', '--all-agents', 'hi')).results).toHaveLength(4);
  expect(outline(await laptop.json('fanout', '--to', 'two/b', 'hi'))).toEqual({ 'two/b': 'completed' });
  expect((await laptop.run(['fanout', '--to', 'one', '--to', 'nobody', 'hi'])).code).toBe(4);
  expect(await laptop.json('tasks')).toHaveLength(3);
});

test('a failure, a hang and an offline peer are failed results that cost no other answer', async () => {
  const { laptop, gone } = await startMesh({
    laptop: {},
    well: worker,
    fails: { agents: { a: { program: ['false'] } } },
    stuck,
    gone: worker,
  });
  await gone.run(['down']);
  const { code, stdout } = await laptop.run(['fanout', '--timeout', '2', '--json', 'hi']);
  expect(code).toBe(6);
  expect(JSON.parse(stdout).results.map(({ text, error }) => error?.code ?? text)).toEqual([
    'hi',
    'agent_exited',
    'timeout',
    'unavailable',
  ]);
  expect((await laptop.run(['fanout', '--to', 'fails', 'hi'])).code).toBe(1);
});

test('--first cancels the rest, and so does Ctrl-C', async () => {
  const { laptop } = await startMesh({ laptop: {}, well: worker, stuck });
  const { code, stdout } = await laptop.run(['fanout', '--first', '1', '--json', 'hi']);
  expect([code, outline(JSON.parse(stdout))]).toEqual([0, { 'well/a': 'completed', 'stuck/a': 'cancelled' }]);

  const terminal = onTerminal(laptop, ['fanout', 'an answer'], { NO_COLOR: '1' });
  await expect.poll(() => terminal.stdout).toMatch(/an answer.*stuck\/a +running/s);
  terminal.child.stdin.write('\u0003');
  expect((await terminal.done).code).toBe(130);
  const [{ id }] = await laptop.json('tasks');
  expect(await laptop.json('show', id)).toMatchObject({
    state: 'cancelled',
    results: [{ text: 'an answer' }, { state: 'cancelled' }],
  });
});

test("survives a crash of the calling node, runs each task once, and takes its tasks' approvals", async () => {
  const { laptop } = await startMesh({ laptop: {}, one: worker, two: worker });
  const [runs, go] = [join(scratch(), 'runs'), join(scratch(), 'go')];
  const { id } = await laptop.json('fanout', '--detach', steps({ mark: runs }, { until: go }, { ask: {} }));
  await laptop.kill();
  await expect.poll(() => linesOf(runs)).toHaveLength(2);
  writeFileSync(go, '');
  await laptop.up();
  await expect.poll(shown(laptop, id)).toMatchObject({ state: 'waiting', requests: [{}, {}] });
  for (const _ of [1, 2]) await laptop.run(['approve', id]);
  const { code, stdout } = await laptop.run(['attach', id]);
  expect([code, stdout.match(/allow_once/g).length, linesOf(runs).length]).toEqual([0, 2, 2]);
});

test('a check runs where a program left its directory empty', async () => {
  const { solo } = await startMesh({ solo: { agents: { a: { program: ['cat'] } } } });
  expect((await solo.json('fanout', '--check', 'true', 'hi')).results).toMatchObject([{ check: { passed: true } }]);
});
