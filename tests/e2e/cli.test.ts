import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { shown, steps, testAgent } from '../support/agents.ts';
import { startNode, TestNode } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';

const gpu = () => startNode('gpu', { agents: { a: testAgent({}, { reuse: true }) } });
const forever = steps({ say: 'on' }, { sleep: 60_000 });

test('a prompt is words, a file or stdin, with options on either side', async () => {
  const node = await gpu();
  writeFileSync(join(node.cwd, 'prompt.md'), '\ufeffone\r\ntwo');
  const answer = async (args, input) => (await node.run(['delegate', ...args], { input })).stdout;
  expect(await answer(['two', 'words', '--to', 'gpu'])).toBe('two words\n');
  expect(await answer(['--to', 'gpu', '-f', 'prompt.md'])).toBe('one\ntwo\n');
  expect(await answer(['--to', 'gpu'], 'piped')).toBe('piped\n');
  expect(await answer(['--to', 'gpu', '--', '--json'])).toBe('--json\n');
});

test('failures have their exit code, say what to do, and are JSON when that is asked for', async () => {
  const node = await gpu();
  const cases = [
    [['delegate', '--to', 'gpo', 'hi'], 4, /Did you mean "gpu"/],
    [['delegate', '--to', 'gpu/zzz', 'hi'], 4, /It has: a/],
    [['delegate', '--to', 'gpu'], 2, /prompt is empty/],
    [['delegate', '--to', 'gpu', '--timeout', 'soon', 'hi'], 2, /Expected seconds/],
    [['delegate', '--deny-all', '--approve-all', 'hi'], 2, /cannot be used with/],
    [['show', 'ffff'], 4, /acpmesh tasks/],
    [['stauts'], 2, /Did you mean status/],
  ];
  for (const [args, code, message] of cases) {
    const result = await node.run([...args, '--json']);
    expect([result.code, JSON.parse(result.stdout).error.message]).toEqual([code, expect.stringMatching(message)]);
  }
});

test('the answer goes to stdout, each tool call is one line on stderr, and no escape sequence gets through', async () => {
  const node = await gpu();
  const call = { toolCallId: '1', title: 'Read\n\u001b]0;title\u0007a.ts' };
  const prompt = steps(
    { update: { sessionUpdate: 'tool_call', ...call } },
    { update: { sessionUpdate: 'tool_call_update', toolCallId: '1', status: 'completed' } },
    { say: 'a\u001b[31mb\u009b\u001b' },
    { sleep: 30 },
    { say: 'c\rd' },
  );
  const { stdout, stderr } = await node.run(['delegate', '--to', 'gpu', prompt]);
  expect(stdout).toBe('abcd\n');
  expect(stderr).toMatch(/^This is not a git repository.*\n✓ Read a\.ts\ncompleted · gpu\/a · .*\n$/);
  const [{ id, text }] = await node.json('tasks');
  expect(text).toContain('\u001b[31m');
  for (const args of [
    ['show', id],
    ['show', id, '--json'],
    ['attach', id, '--all'],
  ]) {
    const result = await node.run(args);
    expect(result.stdout + result.stderr).not.toMatch(/[^\P{Cc}\n]/u);
  }
});

test('--ndjson streams numbered events and ends with the task', async () => {
  const { stdout } = await (await gpu()).run(['delegate', '--to', 'gpu', '--ndjson', 'hi']);
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.map(({ type }) => type)).toEqual(['prompt', 'notice', 'accepted', 'begin', 'update', 'end', 'result']);
  expect(events.at(-1).task).toMatchObject({ state: 'completed', text: 'hi' });
});

test('Ctrl-C cancels a delegation, but only detaches `attach`; `wait --timeout` leaves the task alone', async () => {
  const node = await gpu();
  const interrupt = async (args) => {
    const command = node.spawn(args);
    await expect.poll(() => command.stdout).toBe('on');
    command.child.kill('SIGINT');
    return (await command.done).code;
  };
  expect(await interrupt(['delegate', '--to', 'gpu', forever])).toBe(130);
  expect(await node.json('tasks')).toMatchObject([{ state: 'cancelled' }]);
  const { id } = await node.json('delegate', '--to', 'gpu', '--detach', forever);
  expect(await interrupt(['attach', id])).toBe(130);
  expect((await node.run(['wait', id, '--timeout', '0.2'])).code).toBe(3);
  expect(await shown(node, id)()).toMatchObject({ state: 'running' });
  await node.run(['cancel', id]);
  expect((await node.run(['wait', id])).code).toBe(1);
});

test('a terminal gets a spinner and colour, unless NO_COLOR is set', async () => {
  const node = await gpu();
  const args = ['delegate', '--to', 'gpu', steps({ sleep: 500 }, { say: 'hi' })];
  const { stdout } = await onTerminal(node, args).done;
  expect(stdout).toContain('Working');
  expect(stdout).toContain('\u001b[32mcompleted');
  expect((await onTerminal(node, args, { NO_COLOR: '1' }).done).stdout).not.toContain('\u001b[32m');
});

test('the demo runs to its end and leaves nothing behind', async () => {
  const node = new TestNode('unused');
  const { code, stdout, stderr } = await node.run(['demo'], { env: { TMPDIR: node.cwd } });
  expect({ code, stderr }).toMatchObject({ code: 0 });
  expect(stdout).toContain('[scripted agent on gpu] I was allowed to run it.');
  expect(readdirSync(node.cwd)).toEqual([]);
}, 120_000);
