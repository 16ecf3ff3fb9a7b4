import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { counted, linesOf, shown, steps, testAgent } from '../support/agents.ts';
import { repository, write } from '../support/git.ts';
import { mcpClient } from '../support/mcp-client.ts';
import { onStop, scratch, startMesh, TestNode } from '../support/nodes.ts';

const pair = () =>
  startMesh({ laptop: {}, gpu: { agents: { a: testAgent({}, { description: 'Knows SQL' }), b: testAgent() } } });
const latest = async (node) => (await (await node.api()).tasks()).tasks[0];

describe.each([
  ['stdio', 'legacy'],
  ['stdio', 'modern'],
  ['http', 'legacy'],
  ['http', 'modern'],
])('over %s, for a %s host', (over, era) => {
  test('the tree goes out, the diff comes back, the user is asked, and a cancelled call stops its task', async () => {
    const { laptop } = await pair();
    const cwd = repository({ 'a.txt': 'old\n' });
    write(cwd, { 'a.txt': 'dirty\n', '.env': 'KEY=1' });
    const forms = [];
    const replies = [{ action: 'accept', content: { allow: true } }, { action: 'decline' }];
    const elicit = (form) => replies[forms.push(form) - 1];
    const { client, call } = await mcpClient(laptop, { over, era, cwd, elicit });
    expect(client.getProtocolEra()).toBe(era);

    const ask = { ask: { rawInput: { command: 'make all' } } };
    const prompt = steps({ sh: 'cat a.txt' }, ask, ask, { write: ['a.txt', 'new\n'] });
    const done = await call('delegate_to_acp_agent', { target: 'gpu/a', prompt, permissions: 'approve-all' });
    expect(done).toMatchObject({
      state: 'completed',
      text: 'dirty\n[id-allow_once][id-reject_once]',
      changes: { files: 1 },
    });
    expect(forms.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringMatching(/^gpu\/a .*\$ make all/s)));
    expect((await call('task_diff', { id: done.id })).patch).toContain('-dirty\n+new');
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('dirty\n');
    expect((await call('task_apply', { id: done.id })).written).toEqual(['a.txt']);
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('new\n');

    const stop = new AbortController();
    const onprogress = ({ message }) => message === 'running: on' && stop.abort();
    const slow = { prompt: steps({ say: 'on' }, { sleep: 60_000 }) };
    await expect(call('delegate_to_acp_pool', slow, { signal: stop.signal, onprogress })).rejects.toThrow();
    await expect.poll(() => latest(laptop)).toMatchObject({ state: 'cancelled' });
  });
});

test('every tool is described, and fan-out, debate, follow-ups and history work', async () => {
  const { laptop } = await pair();
  const { client, call } = await mcpClient(laptop);
  const { tools } = await client.listTools();
  expect(tools).toHaveLength(11);
  for (const tool of tools)
    expect(tool).toMatchObject({
      outputSchema: { type: 'object' },
      annotations: { readOnlyHint: expect.any(Boolean) },
    });
  expect((await call('agent_list')).said).toContain('gpu/a: healthy, 0 of 2 slots in use. Knows SQL');

  const fanout = await call('delegate_to_acp_fanout', { prompt: 'hi', targets: ['gpu/a', 'gpu/b'] });
  expect(fanout.results).toMatchObject([
    { agent: 'a', text: 'hi' },
    { agent: 'b', text: 'hi' },
  ]);
  expect(fanout.note).toContain('not a git repository');
  const debate = await call('debate_acp_agents', { question: 'Yes?', rounds: 1, moderator: false });
  expect(debate).toMatchObject({
    outcome: expect.any(String),
    rounds: [{ turns: [{ peer: 'gpu' }, { peer: 'gpu' }] }],
    dropped: [],
  });

  const { id } = await call('delegate_to_acp_pool', { prompt: 'first', policy: 'round-robin' });
  expect((await call('agent_send', { id, prompt: 'second' })).text).toBe('second');
  expect((await call('agent_history', { id })).text).toMatch(/first.*first.*completed.*second.*second/s);
  expect((await call('agent_history')).tasks.map(({ kind }) => kind)).toEqual(['task', 'debate', 'fanout']);
  expect(await call('delegate_to_acp_agent', { target: 'gpu/c', prompt: 'x' })).toMatchObject({
    isError: true,
    said: expect.stringContaining('It has: a, b'),
  });
  expect(await call('delegate_to_acp_pool', { prompt: steps({ exit: 3 }) })).toMatchObject({
    isError: true,
    error: { code: 'agent_exited' },
  });
});

test('a long answer, history and diff are cut, and read on without a gap', async () => {
  const { laptop } = await pair();
  const { call } = await mcpClient(laptop, { cwd: repository({ a: '' }) });
  const prompt = steps({ count: { to: 9000 } }, { sh: 'seq 9000 > a' });
  const { id, text, note } = await call('delegate_to_acp_agent', { target: 'gpu', prompt });
  expect([text.length, note]).toEqual([16_000, expect.stringContaining('offset 16000')]);
  const whole = async (tool, field, offset = 0) => {
    const page = await call(tool, { id, offset });
    return page[field] + (page.next ? await whole(tool, field, page.next) : '');
  };
  expect(await whole('task_wait', 'text')).toBe(counted(9000));
  expect(await whole('agent_history', 'text')).toContain(counted(9000));
  expect(await whole('task_diff', 'patch')).toBe((await laptop.run(['diff', id])).stdout);
});

test('without forms a request waits for approve, a model cannot widen a policy, and a task outlasts its host', async () => {
  const { laptop } = await pair();
  const { client, call } = await mcpClient(laptop, { permissions: 'approve-reads' });
  const waiting = await call('delegate_to_acp_agent', {
    target: 'gpu',
    prompt: steps({ ask: { kind: 'edit', path: 'f' } }),
  });
  expect(waiting).toMatchObject({ state: 'waiting', note: expect.stringContaining(`acpmesh approve ${waiting.id}`) });
  const waited = call('task_wait', { id: waiting.id });
  await laptop.run(['approve', waiting.id]);
  expect(await waited).toMatchObject({ state: 'completed', text: '[id-allow_once]' });

  const trusted = await laptop.json('delegate', '--approve-all', 'hi');
  expect((await call('agent_send', { id: trusted.id, prompt: steps({ ask: {} }) })).state).toBe('waiting');
  expect((await call('task_cancel', { id: trusted.id })).state).toBe('cancelled');

  const go = join(scratch(), 'go');
  call('delegate_to_acp_agent', { target: 'gpu', prompt: steps({ say: 'on' }, { until: go }) }).catch(() => {});
  await expect.poll(() => latest(laptop)).toMatchObject({ text: 'on' });
  await client.close();
  write('/', { [go]: '' });
  await expect.poll(() => latest(laptop)).toMatchObject({ state: 'completed' });
});

test('a host that ends calls at 60 s gets an id in time, and the agent runs once', { timeout: 120_000 }, async () => {
  const { laptop } = await pair();
  const { call } = await mcpClient(laptop);
  const [marks, go] = [join(scratch(), 'marks'), join(scratch(), 'go')];
  const prompt = steps({ mark: marks }, { until: go }, { say: 'done' });
  const { id, state, note } = await call('delegate_to_acp_agent', { target: 'gpu', prompt }, { timeout: 60_000 });
  expect([state, note]).toEqual(['running', expect.stringContaining('task_wait')]);
  write('/', { [go]: '' });
  expect(await call('task_wait', { id })).toMatchObject({ state: 'completed', text: 'done' });
  expect(linesOf(marks)).toHaveLength(1);
});

test('deploy_remote is offered only for the hosts that the config lists', async () => {
  const closed = createServer((socket) => socket.destroy());
  await once(closed.listen(0, '127.0.0.1'), 'listening');
  onStop(() => closed.close());
  const host = `me@127.0.0.1:${closed.address().port}`;
  const { laptop } = await startMesh({ laptop: { deploy: { hosts: [host] } } });
  const { client, call } = await mcpClient(laptop);
  expect((await client.listTools()).tools.at(-1)).toMatchObject({
    name: 'deploy_remote',
    description: expect.stringContaining(host),
  });
  expect(await call('deploy_remote', { host: 'local' })).toMatchObject({
    isError: true,
    said: expect.stringContaining('allows only'),
  });
  expect(await call('deploy_remote', { host })).toMatchObject({
    isError: true,
    done: true,
    deployments: [{ host, result: 'failed' }],
  });
});

test('the server outlasts a node that is down or restarts', async () => {
  const node = new TestNode('solo', { agents: { a: testAgent() } });
  const { call } = await mcpClient(node);
  expect(await call('agent_list')).toMatchObject({ isError: true, said: expect.stringContaining('acpmesh up') });
  for (const prompt of ['one', 'two']) {
    await node.up();
    expect((await call('delegate_to_acp_pool', { prompt })).text).toBe(prompt);
    await node.run(['down']);
  }
});

describe('hosted agents', () => {
  const to = (target, prompt, more) => ({ tool: ['delegate_to_acp_agent', { target, prompt, ...more }] });
  const chain = () =>
    startMesh({
      laptop: { agents: { own: testAgent() } },
      one: { agents: { a: testAgent({}, { delegates: ['two'] }) } },
      two: { agents: { b: testAgent({}, { delegates: ['three/c'] }) } },
      three: { agents: { c: testAgent() } },
    });

  test('show draws the tree, and cancelling its root stops the grandchild', async () => {
    const { laptop, three } = await chain();
    const prompt = steps(to('two', steps(to('three', steps({ say: 'on' }, { sleep: 60_000 })))));
    const { id } = await (await laptop.api()).delegate({ to: 'one', prompt });
    await expect.poll(shown(laptop, id)).toMatchObject({
      tree: [
        { agent: 'b', level: 1 },
        { agent: 'c', level: 2, state: 'running' },
      ],
    });
    expect((await laptop.run(['show', id])).stdout).toMatch(
      /Delegated +└─ \w+ running two\/b.*\n {14}└─ \w+ running three\/c/,
    );
    await laptop.run(['cancel', id]);
    await expect.poll(() => latest(three)).toMatchObject({ state: 'cancelled' });
  });

  test('a child has the tree and the policy of its parent, and asks the person who started it all', async () => {
    const { laptop } = await chain();
    const api = await laptop.api();
    const cwd = repository({ 'a.txt': 'old\n' });
    const inner = steps(
      { sh: 'cat mine' },
      { ask: { kind: 'edit', path: 'f' } },
      { ask: { title: 'make' } },
      { write: ['b.txt', 'by b\n'] },
    );
    const prompt = steps({ write: ['mine', 'by a\n'] }, to('two', inner), { tool: ['task_apply', { id: '$ID' }] });
    const { id } = await api.delegate({ to: 'one', prompt, cwd });
    await expect.poll(shown(laptop, id)).toMatchObject({ requests: [{ from: 'two/b', toolCall: { title: 'make' } }] });
    expect((await api.requests()).requests).toHaveLength(1);
    await api.answer({ id, allow: true });
    const done = await api.wait({ id });
    expect(done.text).toContain('by a\n[id-allow_once][id-allow_once]');
    expect(done.changes.paths.map(({ path }) => path)).toEqual(['b.txt', 'mine']);
    expect(existsSync(join(cwd, 'b.txt'))).toBe(false);

    const reading = await api.wait(
      await api.delegate({ to: 'one', prompt, cwd, permissions: 'approve-reads', ask: false }),
    );
    expect(reading.text).toMatch(/\[id-reject_once\]\[id-reject_once\].*may not edit/s);
  });

  test('an agent reaches only its delegates and its own tasks, and a worker nothing', async () => {
    const { laptop, one } = await chain();
    const other = await one.json('delegate', '--to', 'three', 'private');
    const prompt = steps(
      to('three', 'hi'),
      { tool: ['delegate_to_acp_fanout', { prompt: 'hi', targets: ['two', 'laptop'] }] },
      { tool: ['debate_acp_agents', { question: 'hi', moderator: 'three' }] },
      { tool: ['task_wait', { id: other.id }] },
      { tool: ['agent_list', {}] },
      { tool: ['delegate_to_acp_pool', { prompt: 'pooled' }] },
      { tool: ['delegate_to_acp_fanout', { prompt: 'fanned' }] },
    );
    const { text, tree } = await laptop.json('delegate', '--to', 'one', prompt);
    expect(text).toMatch(
      /^(This agent may not delegate to \w+, only to: two\/b){3}Task \w+ is not one that you started.two\/b: healthy[^\n]*usepooled/,
    );
    expect(tree.map(({ kind, agent }) => agent ?? kind)).toEqual(['b', 'fanout', 'b']);

    const box = await new TestNode('box', { agents: { w: testAgent({}, { delegates: ['box', 'laptop'] }) } }).up();
    await box.join(laptop, 'worker');
    expect((await laptop.json('delegate', '--to', 'box', steps(to('box', 'hi')))).text).toContain('is a worker');
  });

  test('two agents with one slot each that always delegate to each other end in a depth error', async () => {
    const dir = scratch();
    const agent = (name, other) => {
      write(dir, { [name]: steps({ mark: join(dir, 'marks') }, to(other, 'go')) });
      return { agents: { a: testAgent({ script: join(dir, name) }, { slots: 1, delegates: [other] }) } };
    };
    const { one, two } = await startMesh({ one: agent('one', 'two'), two: agent('two', 'one') });
    const both = await Promise.all([one, two].map((node) => node.json('delegate', '--to', node.name, 'go')));
    expect(both).toMatchObject(Array(2).fill({ state: 'completed', text: expect.stringContaining('3 levels deep') }));
    expect(linesOf(join(dir, 'marks'))).toHaveLength(8);
    expect((await one.json('status')).agents).toMatchObject([{ running: 0, queued: 0 }]);
  });

  test('one turn has a cap on children, which end with it', async () => {
    const { one } = await chain();
    const api = await one.api();
    const { id: parent } = await api.delegate({ to: 'one', prompt: steps({ say: 'on' }, { sleep: 60_000 }) });
    await expect.poll(shown(one, parent)).toMatchObject({ text: 'on' });
    const child = { parent, to: 'two', prompt: steps({ sleep: 60_000 }), permissions: 'approve-all' };
    for (let i = 0; i < 32; i++) await api.delegate(child);
    await expect(api.delegate(child)).rejects.toMatchObject({ code: 'too_large' });
    await api.cancel({ id: parent });
    const children = async () => (await api.tasks({ parent })).tasks;
    await expect.poll(children).toMatchObject(Array(32).fill({ state: 'cancelled', permissions: 'approve-edits' }));
  });
});
