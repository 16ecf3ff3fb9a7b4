import { expect, test } from 'vitest';
import { runTask, shown, steps, testAgent } from '../support/agents.ts';
import { startMesh, startNode } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';

const [YES, NO] = ['[id-allow_once]', '[id-reject_once]'];
const readEditRun = steps(
  { ask: { kind: 'read', path: 'a' } },
  { ask: { kind: 'edit', path: 'a' } },
  { ask: { kind: 'execute' } },
);
const mesh = (config = {}) =>
  startMesh({
    laptop: {},
    gpu: { agents: { a: testAgent({}, { reuse: true, mode: 'ask', modes: ['plan'] }) }, ...config },
  });

test('each policy approves what it names, and with no terminal the rest is denied with exit code 5', async () => {
  const { laptop } = await mesh();
  const cases = [
    [['--deny-all'], NO + NO + NO, 0],
    [['--approve-reads'], YES + NO + NO, 5],
    [[], YES + YES + NO, 5],
    [['--approve-all'], YES + YES + YES, 0],
  ];
  for (const [flags, answer, code] of cases) {
    expect(await laptop.run(['delegate', '--to', 'gpu', readEditRun, ...flags])).toMatchObject({
      stdout: `${answer}\n`,
      code,
    });
  }
});

test("the running node's cap holds against a policy, a person and a mode", async () => {
  const { laptop } = await mesh({ permissions: 'approve-reads' });
  const capped = await runTask(laptop, { to: 'gpu', prompt: readEditRun, permissions: 'approve-all', ask: true });
  expect(capped).toMatchObject({ text: YES + NO + NO, unasked: true });
  const prompt = steps({ tell: 'mode' });
  expect(await runTask(laptop, { to: 'gpu', prompt, mode: 'bypass' })).toMatchObject({
    state: 'failed',
    text: '',
    error: { code: 'forbidden' },
  });
  expect(await runTask(laptop, { to: 'gpu', prompt, mode: 'plan' })).toMatchObject({ text: '"plan"' });
});

test('options are chosen by kind: once never becomes always, and a denial never allows', async () => {
  const gpu = await startNode('gpu', { agents: { a: testAgent({}, { reuse: true }) } });
  const offering = (...kinds) =>
    steps({ ask: { options: kinds.map((kind, i) => ({ optionId: ['reject', 'allow', 'x'][i], kind, name: '' })) } });
  const answer = async (permissions, prompt) =>
    (await runTask(gpu, { to: 'gpu', permissions, ask: false, prompt })).text;
  expect(await answer('approve-all', offering('allow_once', 'reject_once'))).toBe('[reject]');
  expect(await answer('deny-all', offering('allow_always', 'allow_once', 'reject_once'))).toBe('[x]');
  expect(await answer('deny-all', offering('allow_once', 'allow_always'))).toBe('[cancelled]');
  expect(await answer('approve-all', offering('allow_always', 'reject_always'))).toBe('[cancelled]');
});

test('a task says when a denial ended it', async () => {
  const gpu = await startNode('gpu', { agents: { a: testAgent() } });
  const prompt = steps({ ask: { title: 'rm -r build', quiet: true } }, { end: { stopReason: 'cancelled' } });
  const task = await runTask(gpu, { to: 'gpu', permissions: 'deny-all', prompt });
  expect(task).toMatchObject({
    state: 'failed',
    error: { code: 'denied', message: expect.stringContaining('rm -r build') },
  });
});

test('a detached task waits, and a third member can see it, approve it and continue it', async () => {
  const { laptop, mini } = await startMesh({ laptop: {}, gpu: { agents: { a: testAgent() } }, mini: {} });
  const id = (
    await laptop.run(['delegate', '--to', 'gpu', '--detach', steps({ ask: { rawInput: { command: 'make all' } } })])
  ).stdout.trim();
  await expect.poll(() => mini.json('tasks', '--mesh', '--open')).toMatchObject([{ id, state: 'waiting' }]);
  expect((await mini.run(['show', id.slice(0, 6)])).stdout).toContain('$ make all');
  expect((await mini.run(['approve', id.slice(0, 6)])).code).toBe(0);
  expect(await mini.run(['attach', id])).toMatchObject({ code: 0, stdout: `${YES}\n` });
  expect(await laptop.run(['wait', id])).toMatchObject({ code: 0, stdout: `${YES}\n` });
  await mini.run(['send', id, 'more']);
  await expect.poll(shown(laptop, id)).toMatchObject({ turns: 2, text: 'more' });
});

test('a person at a terminal sees the exact command and answers', async () => {
  const { laptop } = await mesh();
  const ask = (command) => ({ ask: { title: 'Run', rawInput: { command } } });
  const terminal = onTerminal(laptop, ['delegate', '--to', 'gpu', steps(ask('ls\u001b[2K; rm x'), ask('pwd'))]);
  for (const [seen, key] of [
    ['$ ls\\u001b[2K; rm x', 'n'],
    ['$ pwd', 'y'],
  ]) {
    await expect.poll(() => terminal.stdout.split(seen)[1]).toContain('[y/N]');
    terminal.child.stdin.write(`${key}\n`);
  }
  expect((await terminal.done).code).toBe(0);
  expect((await laptop.json('tasks'))[0].text).toBe(NO + YES);
});
