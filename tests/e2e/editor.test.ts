import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { sdkClient, transports } from '../support/acp-client.ts';
import { audited, shown, steps, testAgent } from '../support/agents.ts';
import { contents, git, repository, write } from '../support/git.ts';
import { scratch, startMesh } from '../support/nodes.ts';

const select = (optionId) => ({ outcome: 'selected', optionId });

async function setUp(onPermission = () => select('apply')) {
  const audit = join(scratch(), 'audit');
  const agents = { a: testAgent({ audit }, { mode: 'ask', modes: ['plan'] }), b: testAgent() };
  const { laptop } = await startMesh({ laptop: { pools: { mine: { targets: ['gpu/b'] } } }, gpu: { agents } });
  // Editors often open a project through a link.
  const cwd = join(scratch(), 'link');
  symlinkSync(repository({ 'a.txt': 'one\n', 'gone.txt': 'x\n' }), cwd);
  const asked = [];
  const open = () =>
    sdkClient(
      transports.stdio(laptop, { to: 'gpu' }),
      (request) => asked.push(request.toolCall) && onPermission(request, cwd),
    );
  const client = await open();
  const opened = await client.agent.request('session/new', { cwd, mcpServers: [] });
  const { sessionId } = opened;
  const say = async (...list) => {
    client.updates.length = 0;
    await client.prompt(sessionId, typeof list[0] === 'string' ? list[0] : steps(...list));
    return client.text();
  };
  const choose = (configId, value) => client.agent.request('session/set_config_option', { sessionId, configId, value });
  return { laptop, cwd, client, open, opened, sessionId, asked, say, choose, audit };
}

const values = (options, id) => options.find((option) => option.id === id)?.options.map(({ value }) => value);

test('each turn takes the tree out, and its diff is applied on a yes', async () => {
  const { cwd, asked, say } = await setUp();
  write(cwd, { 'a.txt': 'two\n' });
  expect(await say({ sh: 'cat a.txt; rm gone.txt; printf "\\0" > bin' }, { write: ['a.txt', 'three\n'] })).toBe(
    'two\n',
  );
  expect(asked[0].content).toEqual([
    { type: 'diff', path: join(cwd, 'a.txt'), oldText: 'two\n', newText: 'three\n' },
    { type: 'diff', path: join(cwd, 'gone.txt'), oldText: 'x\n', newText: '' },
    { type: 'content', content: { type: 'text', text: expect.stringMatching(/added: "bin".*deleted: "gone.txt"/s) } },
  ]);
  expect(contents(cwd)).toEqual({ 'a.txt': 'three\n', bin: '\0' });

  write(cwd, { 'mine.txt': 'mine\n' });
  expect(await say({ sh: 'cat a.txt mine.txt' })).toBe('three\nmine\n');
  expect(asked).toHaveLength(1);
  await say({ write: ['a.txt', 'four\n'] });
  expect(asked[1].content).toMatchObject([{ oldText: 'three\n', newText: 'four\n' }]);

  write(cwd, { 'a.txt': 'three\n' });
  expect(await say({ sh: 'cat a.txt' })).toBe('three\n');
  await say({ write: ['a.txt', 'four\n'] });
  expect(contents(cwd)['a.txt']).toBe('four\n');
});

test('a no and a conflict both leave the files alone and keep the result', async () => {
  const replies = [
    () => select('leave'),
    (cwd) => write(cwd, { 'a.txt': 'mine\n' }) ?? select('apply'),
    () => select('leave'),
  ];
  const { laptop, cwd, client, sessionId, asked, say } = await setUp((_, dir) => replies.shift()(dir));
  await say({ write: ['b.txt', 'b\n'] });
  await say('only talk');
  expect([asked.length, git(cwd, 'status', '--short')]).toEqual([1, '']);

  await say({ write: ['a.txt', 'theirs\n'] });
  expect(client.text('agent_thought_chunk')).toMatch(/a\.txt.*The changes are kept/s);
  expect(contents(cwd)).toEqual({ 'a.txt': 'mine\n', 'gone.txt': 'x\n' });
  expect(await say({ sh: 'cat a.txt' })).toBe('theirs\n');
  expect(client.text('agent_thought_chunk')).toContain('goes on with its own files');
  expect((await laptop.run(['diff', sessionId])).stdout).toMatch(/\+theirs.*\+b/s);
});

test('changes that were made while the editor was closed are offered when it loads the session', async () => {
  const { laptop, cwd, client, open, sessionId } = await setUp();
  const go = join(scratch(), 'go');
  client.prompt(sessionId, steps({ say: 'on' }, { until: go }, { write: ['a.txt', 'late\n'] })).catch(() => {});
  await expect.poll(client.text).toBe('on');
  client.close();
  write('/', { [go]: '' });
  await expect.poll(shown(laptop, sessionId)).toMatchObject({ state: 'completed' });
  await (await open()).agent.request('session/load', { sessionId, cwd, mcpServers: [] });
  await expect.poll(() => readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('late\n');
});

test('links, locations and diffs have the paths of whoever reads them', async () => {
  const { cwd, client, sessionId, asked, say, audit } = await setUp(() => select('id-allow_once'));
  const link = { type: 'resource_link', name: 'a', uri: `${pathToFileURL(join(cwd, 'a.txt'))}#L1` };
  await client.agent.request('session/prompt', {
    sessionId,
    prompt: [link, { type: 'image', data: 'AA==', mimeType: 'image/png' }],
  });
  const there = JSON.parse(await say({ tell: 'cwd' }));
  expect(audited(audit).find(({ method }) => method === 'session/prompt').params.prompt).toMatchObject([
    { uri: `${pathToFileURL(join(there, 'a.txt'))}#L1` },
    { type: 'image', data: 'AA==' },
  ]);

  const callAt = (root) => ({
    sessionUpdate: 'tool_call',
    toolCallId: 'c',
    title: 'Edit',
    locations: [{ path: `${root}/a.txt` }, { path: `${there}-other/a.txt` }],
    content: [
      { type: 'diff', path: `${root}/a.txt`, newText: there },
      { type: 'content', content: { type: 'resource_link', name: 'a', uri: `file://${root}/a.txt` } },
    ],
  });
  await say({ update: callAt(there) }, { ask: { path: 'a.txt' } });
  expect(client.updates).toContainEqual(callAt(cwd));
  expect(asked).toMatchObject([{ locations: [{ path: join(cwd, 'a.txt') }] }]);
});

test("config options choose the target, and then the agent's allowed modes and its models", async () => {
  const { cwd, client, open, opened, sessionId, say, choose } = await setUp();
  expect(opened.configOptions).toMatchObject([{ id: 'target', currentValue: 'gpu/a' }]);
  expect(values(opened.configOptions, 'target')).toEqual(
    expect.arrayContaining(['gpu/b', 'policy:random', 'pool:mine', 'fanout', 'debate']),
  );

  const availableCommands = [{ name: 'review', description: 'Its own' }];
  await say({ update: { sessionUpdate: 'available_commands_update', availableCommands } }, { sleep: 500 });
  const latest = (kind) => client.updates.findLast(({ sessionUpdate }) => sessionUpdate === kind);
  expect(latest('available_commands_update').availableCommands.map(({ name }) => name)).toEqual([
    'fanout',
    'debate',
    'review',
  ]);
  const { configOptions } = latest('config_option_update');
  expect([values(configOptions, 'mode'), values(configOptions, 'model')]).toEqual([
    ['ask', 'plan'],
    ['small', 'large'],
  ]);
  await expect(choose('mode', 'bypass')).rejects.toThrow('Choose one of: ask, plan');
  await choose('model', 'large');
  await client.agent.request('session/set_mode', { sessionId, modeId: 'plan' });
  expect(await say({ tell: 'mode' }, { tell: 'model' })).toBe('"plan""large"');

  expect(await say('/fanout everyone')).toMatch(/^## gpu\/a.*\n\neveryone/);
  expect(JSON.parse(await say({ tell: 'history' }))).toHaveLength(3);
  await choose('target', 'pool:mine');
  expect(JSON.parse(await say({ tell: 'history' }))).toHaveLength(1);
  await say('/debate Yes?');
  expect(client.text('agent_thought_chunk')).toContain('Round 1');

  const later = await open();
  const loaded = await later.agent.request('session/load', { sessionId, cwd, mcpServers: [] });
  expect([loaded.configOptions[0].currentValue, later.text()]).toEqual(['gpu/b', expect.stringContaining('everyone')]);
  later.updates.length = 0;
  await later.prompt(sessionId, steps({ tell: 'history' }));
  expect(JSON.parse(later.text())).toHaveLength(2);
});

test('a client that asks for version 2 is answered with version 1', async () => {
  const { laptop } = await startMesh({ laptop: {} });
  const acp = laptop.spawn(['acp']);
  acp.child.stdin.write(
    `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: { protocolVersion: 2 } })}\n`,
  );
  await expect.poll(() => acp.stdout).toContain('"protocolVersion":1');
});

test('a turn that takes back all that was applied is offered too', async () => {
  const { client } = await setUp();
  const cwd = scratch();
  const { sessionId } = await client.agent.request('session/new', { cwd, mcpServers: [] });
  await client.prompt(sessionId, steps({ write: ['new', 'x'] }, { say: 'done' }));
  expect(contents(cwd)).toEqual({ new: 'x' });
  await client.prompt(sessionId, steps({ sh: 'rm new' }));
  expect(contents(cwd)).toEqual({});
});
