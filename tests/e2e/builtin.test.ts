import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findModelServers } from '../../src/agents/model-servers.ts';
import { isAlive } from '../../src/base/process-table.ts';
import { audited, eventsOf, linesOf, runTask, shown, testAgent } from '../support/agents.ts';
import { call, editor, puppet, scripted, site } from '../support/builtin.ts';
import { repository, write } from '../support/git.ts';
import { scratch, startMesh, startNode, TestNode } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';

const agentOn = (baseUrl, model = {}, more = {}) => ({
  model: { baseUrl, name: 'm', ...model },
  spare: false,
  ...more,
});
const QUESTION = call('ask_user_question', { question: 'Which store?', choices: ['SQLite', 'Postgres'] });

async function mesh(more = {}) {
  const model = await scripted();
  return {
    ...model,
    ...(await startMesh({ laptop: {}, gpu: { agents: { own: agentOn(model.url, { others: ['big'] }), ...more } } })),
  };
}

test.each(['openai-compatible', 'anthropic', 'google'])(
  'in the %s style, it fixes a failing test on another node, and the diff applies',
  async (provider) => {
    const { url } = await scripted();
    const { laptop } = await startMesh({
      laptop: {},
      gpu: { agents: { own: agentOn(url, { provider, apiKey: 'key' }) } },
    });
    const cwd = repository({
      'sum.js': 'exports.sum = (a, b) => a - b;\n',
      'check.js': "require('assert').equal(require('./sum').sum(2, 3), 5); console.log('passed');\n",
    });
    const check = call('bash', { command: 'node check.js' });
    const fix = call('edit_file', { path: 'sum.js', old_string: 'a - b', new_string: 'a + b' });
    const { stdout } = await laptop.run(['delegate', '--to', 'gpu', '--approve-all', '--json', check + fix + check], {
      cwd,
    });
    const task = JSON.parse(stdout);
    expect(task).toMatchObject({ state: 'completed', text: expect.stringMatching(/AssertionError.*Edited.*passed$/s) });
    expect((await laptop.run(['apply', task.id], { cwd })).code).toBe(0);
    expect(execFileSync(process.execPath, ['check.js'], { cwd, encoding: 'utf8' })).toBe('passed\n');
  },
);

test("the task's policy and mode hold, and every decision is in the journal", async () => {
  const { laptop } = await mesh();
  const cwd = repository({ a: 'text' });
  const decisions = async (prompt, options) => {
    const { id } = await runTask(laptop, { to: 'gpu', prompt: prompt.join(''), cwd, ask: false, ...options });
    const made = (await eventsOf(laptop, id)).flatMap(({ update }) => update?._meta?.acpmesh?.decision ?? []);
    return made.map(({ allowed, reason }) => `${allowed ? 'yes' : 'no'} ${reason}`);
  };
  const [read, put] = [call('read_file', { path: 'a' }), (path) => call('write_file', { path, content: '' })];
  const beyond = [
    put('.git/config'),
    call('bash', { command: 'true' }),
    call('save_memory', { topic: 't', text: 't', path: 'a' }),
  ];
  expect(await decisions([read, put('b'), ...beyond])).toEqual([
    'yes asked',
    'yes asked',
    'no asked',
    'no asked',
    'no asked',
  ]);
  expect(await decisions([read], { permissions: 'deny-all' })).toEqual(['no asked']);
  expect(await decisions([put('b')], { permissions: 'approve-all', mode: 'plan' })).toEqual(['no plan']);
  // Harmless even if it were let through: the shell exits first, and there is no such program or device.
  const format = call('bash', { command: 'exit 0; mkfs.none /dev/sdzz99' });
  expect(await decisions([format, put('../b'), call('random')], { permissions: 'approve-all' })).toEqual([
    'no destructive',
    'no workspace',
    'yes read',
  ]);
});

test('a follow-up continues after a restart, background commands end with the task, and notes are per caller', async () => {
  const { laptop, gpu, requests } = await mesh();
  const pidFile = join(scratch(), 'pid');
  const prompt = [
    call('bash', { command: `echo $$ > ${pidFile}; sleep 600`, background: true }),
    call('bash', { command: `until [ -s ${pidFile} ]; do sleep 0.05; done` }),
    call('save_memory', { topic: 'editor', text: 'Likes ed', scope: 'user' }),
  ].join('');
  const { id } = await runTask(laptop, { to: 'gpu', prompt, permissions: 'approve-all', model: 'big' });
  expect(isAlive(Number(linesOf(pidFile)[0]))).toBe(false);
  const recalled = async (node) => (await runTask(node, { to: 'gpu', prompt: call('recall_memory') })).text;
  expect([await recalled(laptop), await recalled(gpu)]).toEqual([
    'RESULT editor (user): Likes ed',
    'RESULT Nothing is remembered about that.',
  ]);
  await gpu.kill();
  await gpu.up();
  await expect.poll(() => laptop.states()).toEqual({ gpu: 'online' });
  expect((await laptop.json('send', id, 'HISTORY')).text).toMatch(/save_memory.*HISTORY$/);
  expect(requests.at(-1).model).toBe('big');
});

test('a command does not outlive an agent that is killed', async () => {
  const node = await startNode('solo', { agents: { own: agentOn((await scripted()).url) } });
  const pidFile = join(scratch(), 'pids');
  const prompt = call('bash', { command: `printf '%s\\n' $PPID $$ > ${pidFile}; exec sleep 60` });
  const task = runTask(node, { to: 'solo', prompt, permissions: 'approve-all' });
  await expect.poll(() => linesOf(pidFile)).toHaveLength(2);
  const [agent, command] = linesOf(pidFile).map(Number);
  process.kill(agent, 'SIGKILL');
  expect((await task).error.code).toBe('agent_exited');
  await expect.poll(() => isAlive(command), { timeout: 10_000 }).toBe(false);
});

test('a question waits for `answer` when detached, and goes unanswered with nobody to ask', async () => {
  const { laptop } = await mesh();
  const { id } = await laptop.json('delegate', '--to', 'gpu', '--detach', QUESTION + call('bash', { command: 'true' }));
  await expect.poll(shown(laptop, id)).toMatchObject({ state: 'waiting' });
  expect((await laptop.run(['show', id])).stdout).toContain('Which store?\n    1. SQLite\n    2. Postgres');
  for (const wrong of [
    ['approve', id],
    ['answer', id, 'Redis'],
  ])
    expect((await laptop.json(...wrong)).error.message).toContain('one of: SQLite, Postgres');
  expect((await laptop.run(['answer', id, '2'])).code).toBe(0);
  await expect.poll(shown(laptop, id)).toMatchObject({ requests: [{ toolCall: { kind: 'execute' } }] });
  expect((await laptop.json('answer', id, 'no')).error.message).toContain('permission');
  await laptop.run(['deny', id]);
  expect((await laptop.json('wait', id)).text).toMatch(/answered: Postgres\nRESULT Permission was denied/);
  expect(await laptop.run(['delegate', '--to', 'gpu', QUESTION])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('No answer came'),
  });
});

test('a question reaches a terminal and an editor, and a terminal can allow a tool for the session', async () => {
  const { laptop } = await mesh();
  const echo = (word) => call('bash', { command: `echo ${word}` });
  const terminal = onTerminal(laptop, ['delegate', '--to', 'gpu', QUESTION + echo('one') + echo('two')]);
  for (const [prompt, keys] of [
    ['Choose 1-2', 'sqlite\n'],
    ['[y/a/N]', 'a\n'],
  ]) {
    await expect.poll(() => terminal.stdout).toContain(prompt);
    terminal.child.stdin.write(keys);
  }
  expect((await terminal.done).stdout).toMatch(/answered: SQLite.*RESULT one.*RESULT two/s);

  for (const [forms, result] of [
    [true, 'answered: Postgres'],
    [false, 'No answer came'],
  ]) {
    const client = await (await editor(laptop, { args: ['acp', '--to', 'gpu'], forms })).open();
    client.answer = 'Postgres';
    expect(await client.say(QUESTION)).toContain(result);
  }
});

test("a role from the caller's project narrows the built-in agent for the whole task, and others get its prompt", async () => {
  const audit = join(scratch(), 'audit');
  const { laptop, requests } = await mesh({ other: testAgent({ audit }), echo: { program: ['cat'] } });
  write(laptop.cwd, {
    '.agents/roles/scout.md': '---\r\ntools: Read, Grep\r\nmodel: big\r\nmaxTurns: 2\r\n---\r\nOnly look.',
  });
  const as = (to, prompt, role = 'scout') => laptop.json('delegate', '--to', to, '--role', role, prompt);
  const { id, text } = await as('gpu/own', 'TOOLS');
  expect(text).toBe('read_file list_dir glob grep');
  expect(requests[0]).toMatchObject({
    model: 'big',
    messages: [{ content: expect.stringContaining('Only look.') }, {}],
  });
  const looks = ['a', 'b', 'c'].map((pattern) => call('glob', { pattern })).join('');
  expect((await laptop.json('send', id, looks)).text).toContain('limit of 2 steps');

  const echoed = await as('gpu/echo', 'first');
  expect((await laptop.json('send', echoed.id, 'second')).text).toBe('Take the role of scout.\n\nOnly look.\n\nsecond');
  await laptop.json('send', (await as('gpu/other', 'first')).id, 'second');
  const prompts = audited(audit).filter(({ method }) => method === 'session/prompt');
  expect(prompts.map((one) => JSON.stringify(one).includes('Only look.'))).toEqual([true, false]);
  expect((await as('gpu', 'x', 'reviwer')).error.message).toContain('Did you mean "reviewer"?');
});

test("a debate's roles go to its debaters, and not to its moderator", async () => {
  const { url, requests } = await scripted();
  const node = await startNode('solo', {
    agents: Object.fromEntries(['a', 'b', 'judge'].map((name) => [name, agentOn(url, { name }, { reuse: true })])),
  });
  const rolesIn = async (...flags) => {
    await node.json(
      'debate',
      '--with',
      'solo/a',
      '--with',
      'solo/b',
      '--moderator',
      'solo/judge',
      '--rounds',
      '1',
      ...flags,
      'Is it safe?',
    );
    return Object.fromEntries(
      requests
        .splice(0)
        .map(({ model, messages }) => [model, /role of (\w+)/.exec(messages[0].content)?.[1] ?? 'none']),
    );
  };
  expect(await rolesIn('--role', 'sceptic')).toEqual({ a: 'sceptic', b: 'sceptic', judge: 'none' });
  expect(await rolesIn('--role', 'solo/b=reviewer')).toEqual({ a: 'none', b: 'reviewer', judge: 'none' });
});

test('the pool passes over a model that is down, logged out or limited, and follows skills as they are added', async () => {
  const [{ url }, down] = [await scripted(), await site(() => {})];
  const refusing = async (status) =>
    agentOn((await puppet(() => ({ status, message: 'No, made-up-key.' }))).url, { retries: 0, apiKey: 'made-up-key' });
  const agents = { down: agentOn(down.url, { retries: 0 }), out: await refusing(401), limited: await refusing(429) };
  const { laptop, gpu } = await startMesh({
    laptop: { agents: { own: agentOn(url, {}, { tools: ['read'] }) } },
    gpu: { agents },
  });
  down.close();
  write(gpu.cwd, { 'SKILL.md': '---\nname: invoices\ndescription: Reconcile ledgers\n---\nSteps' });
  await gpu.run(['skills', 'add', '.']);
  const [api, prompt] = [await laptop.api(), 'Reconcile this ledger\nSAY done'];
  await expect
    .poll(async () => (await api.explain({ prompt })).candidates.filter(({ match }) => match > 0).length)
    .toBe(3);
  const task = await runTask(laptop, { prompt });
  expect(task).toMatchObject({ peer: 'laptop', text: 'done' });
  expect(task.attempts.map(({ error }) => error.code).sort()).toEqual(['agent_missing', 'logged_out', 'rate_limited']);
  expect(JSON.stringify(task)).toContain('model.apiKey');
  expect(JSON.stringify(task)).not.toContain('made-up-key');
});

test('with no `agents`, a node offers the model servers on the given ports, and nothing else that listens', async () => {
  const listing = (...ids) =>
    site((_, response) => response.end(JSON.stringify({ data: ids.map((id) => ({ id, max_model_len: 8192 })) })));
  const real = await listing('nomic-embed-text', 'big:120b-cloud', 'qwen3', 'llama');
  const others = [
    await listing(),
    await site((_, response) => response.end('<html>')),
    await site(() => {}),
    await site((_, response) => response.writeHead(302, { location: `${real.url}/elsewhere` }).end()),
  ];
  const found = await findModelServers([...others, real].map(({ port }) => port).join());
  expect(Object.keys(found)).toEqual(['local']);
  expect(found.local.model).toMatchObject({ name: 'qwen3', others: ['llama'], contextWindow: 8192 });

  const env = { PATH: scratch(), ACPMESH_MODEL_PORTS: String(real.port) };
  expect((await new TestNode('bare', { agents: undefined }, { env }).json('up')).agents).toMatchObject([
    { name: 'local' },
  ]);
  expect((await new TestNode('set', { agents: {} }, { env }).json('up')).agents).toEqual([]);
  expect(real.paths).toEqual(['/v1/models', '/v1/models']);
});

test('a refused key is named as the config reads it', async () => {
  const { url } = await puppet(() => ({ status: 401, message: 'No' }));
  const agents = { own: agentOn(url, { provider: 'anthropic', apiKey: `\${MYKEY}` }) };
  const node = await startNode('solo', { agents }, { env: { MYKEY: 'made-up-key' } });
  const { error } = await runTask(node, { to: 'solo', prompt: 'hello' });
  expect(error.message).toContain('export a working MYKEY and restart');
  expect(error.message).not.toContain('ANTHROPIC');
});

test("a role's unknown tools and a missing skill are reported to the caller", async () => {
  const node = await startNode('solo', { agents: { own: agentOn((await scripted()).url) } });
  const role = (tools) => `---\ndescription: Reads\ntools: [${tools}]\n---\nRead.`;
  write(node.home, { 'roles/typo.md': role('raed'), 'roles/other.md': role('Glob, WebSearch, NotebookEdit') });
  const delegate = (...args) => node.run(['delegate', '--to', 'solo', '--no-workspace', ...args]);
  const refused = await delegate('--role', 'typo', 'TOOLS');
  expect(refused.stderr).toMatch(/role "typo" names "raed".*Did you mean "read"\?/);
  expect(refused.code).not.toBe(0);
  const partly = await delegate('--role', 'other', 'TOOLS');
  expect([partly.stdout.trim(), partly.stderr.match(/names "\w+"/g)]).toEqual(['glob', ['names "NotebookEdit"']]);

  expect(await delegate('/debgu this\nSAY done')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/no skill "debgu".*Did you mean "debug"\?/),
  });
  expect((await delegate('/etc/hosts is odd\nSAY done')).stderr).not.toContain('no skill');
});
