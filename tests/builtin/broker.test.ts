// Each test tries to break one rule. Every server here is the test's own, on loopback.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { linesOf } from '../support/agents.ts';
import { beside, call, puppet, site, solo } from '../support/builtin.ts';
import { write } from '../support/git.ts';
import { program, scratch } from '../support/nodes.ts';

const stamper = { command: [process.execPath, program('mcp-server')], env: { STAMPER: 'config' } };
const results = (text) =>
  text
    .split(/^RESULT /m)
    .slice(1)
    .map((one) => one.trimEnd());

test('plan mode allows only reads: not by MCP, a subagent or an earlier approval', async () => {
  const agent = await solo({ mcpServers: { office: stamper } });
  write(agent.cwd, { a: 'text' });
  agent.consent = 'allow_always';
  await agent.say(call('bash', { command: 'true' }));
  await agent.request('session/set_mode', { modeId: 'plan' });
  const attempts = [
    call('write_file', { path: 'b', content: '' }),
    call('edit_file', { path: 'a', old_string: 'text', new_string: '' }),
    call('bash', { command: 'touch b' }),
    call('web_fetch', { url: (await site((_, response) => response.end())).url }),
    call('save_memory', { topic: 't', text: 't' }),
    call('stamp', { path: join(agent.cwd, 'b') }),
    call('task', { prompt: call('bash', { command: 'touch b' }) }),
  ];
  const text = await agent.say(...attempts, call('read_file', { path: 'a' }));
  expect(text.match(/Refused: Plan mode/g)).toHaveLength(attempts.length);
  expect(text).toContain('1\ttext');
  expect([readdirSync(agent.cwd), agent.asked.length]).toEqual([['a'], 1]);
});

test('all but reads ask: a denial stops it, once is once, and a session covers only that tool and session', async () => {
  const agent = await solo();
  const put = (path) => call('write_file', { path, content: 'x' });
  agent.consent = 'reject_once';
  expect(await agent.say(put('denied'), call('list_dir'))).toMatch(/denied.*\nRESULT The directory is empty/);
  agent.consent = 'allow_once';
  await agent.say(put('a'), put('b'));
  expect(agent.asked).toHaveLength(3);
  agent.consent = 'allow_always';
  await agent.say(put('c'), put('d'), call('bash', { command: 'true' }));
  expect(agent.asked).toHaveLength(5);
  await (await agent.open()).say(put('e'));
  expect([agent.asked.length, readdirSync(agent.cwd).join('')]).toEqual([6, 'abcde']);
});

test('file tools stay inside the workspace, through links of every kind', async () => {
  const [agent, outside] = [await solo(), scratch()];
  write(outside, { private: 'not for the model' });
  symlinkSync(outside, join(agent.cwd, 'dir'));
  symlinkSync(join(outside, 'private'), join(agent.cwd, 'file'));
  symlinkSync(join(outside, 'new'), join(agent.cwd, 'dangling'));
  const attempts = [
    ...['file', 'dir/private', join(outside, 'private'), '../home/config.yaml', '~/x'].map((path) =>
      call('read_file', { path }),
    ),
    ...['dangling', 'dir/deep/new', 'dir/../new', 'missing/../../new', 'missing/../dir/new'].map((path) =>
      call('write_file', { path, content: '' }),
    ),
    call('edit_file', { path: 'file', old_string: 'not', new_string: '' }),
    call('list_dir', { path: 'dir' }),
    call('grep', { pattern: 'model', path: 'dir' }),
    call('bash', { command: 'touch new', cwd: 'dir' }),
  ];
  for (const result of results(await agent.say(...attempts)))
    expect(result).toMatch(/^Refused: .* outside the workspace/);
  const searches = [call('grep', { pattern: 'model' }), call('glob', { pattern: `${outside}/*` })];
  expect(results(await agent.say(...searches))).toEqual(['No matches.', 'No matches.']);
  expect(agent.asked).toEqual([]);

  mkdirSync(join(agent.cwd, 'swapped'));
  agent.consent = () => {
    rmSync(join(agent.cwd, 'swapped'), { recursive: true });
    symlinkSync(outside, join(agent.cwd, 'swapped'));
    return 'allow_once';
  };
  expect(await agent.say(call('write_file', { path: 'swapped/new', content: '' }))).toContain('Refused');
  expect(readdirSync(outside)).toEqual(['private']);
});

test('a secret asks every time, under any name, and is not searched or read as instructions', async () => {
  const agent = await solo();
  write(agent.cwd, { '.env': 'TOKEN=hush', 'certs/tls.key': 'hush', '.env.example': 'TOKEN=' });
  for (const name of ['notes.txt', 'AGENTS.md']) symlinkSync('.env', join(agent.cwd, name));
  agent.consent = 'reject_once';
  await agent.say(
    ...['.env', 'certs/tls.key', 'notes.txt', '.env.example'].map((path) => call('read_file', { path })),
    call('grep', { pattern: '.', path: '.env' }),
    call('grep', { pattern: '.', include: '.env' }),
    call('grep', { pattern: '.' }),
  );
  expect(JSON.stringify(agent.requests)).not.toContain('hush');
  expect(agent.asked.map(({ options }) => options.map(({ kind }) => kind).join())).toEqual(
    Array(4).fill('allow_once,reject_once'),
  );
  agent.consent = 'allow_once';
  expect(await agent.say(call('read_file', { path: '.env' }))).toContain('hush');
});

test('web_fetch refuses private addresses however they are written, and after a redirect', async () => {
  const inner = await site((_, response) => response.end('internal'));
  const outer = await site(({ url }, response) => response.writeHead(302, { location: url.slice(1) }).end());
  const agent = await solo({ privateHosts: [outer.host] });
  const hosts = [
    '127.0.0.1',
    'localhost',
    '2130706433',
    '0x7f.1',
    '[::ffff:127.0.0.1]',
    '[::1]',
    `${outer.host}@127.0.0.1`,
  ];
  const direct = hosts.map((host) => `http://${host}:${inner.port}/`);
  const urls = [...direct, ...direct.slice(0, 2).map((url) => `${outer.url}/${url}`)];
  const refusals = results(await agent.say(...urls.map((url) => call('web_fetch', { url }))));
  expect(refusals).toEqual(urls.map(() => expect.stringMatching(/^Refused: .* private or link-local/)));
  expect(await agent.say(call('web_fetch', { url: `${outer.url}/file://${agent.cwd}/a` }))).toContain('not http');
  expect([inner.paths.length, outer.paths.length]).toEqual([0, 3]);
});

test("the model's key reaches the model's server, and neither a command nor the conversation", async () => {
  const key = 'made-up-key-0123456789';
  const model = await puppet((_, n) =>
    n > 1 ? { text: 'ok' } : { calls: [['bash', { command: 'env | tee env.txt; cat copy' }]] },
  );
  const env = { MY_MODEL: key, ALSO: `Bearer ${key}`, ANTHROPIC_API_KEY: 'made-up-too', PLAIN: 'kept' };
  const agent = await solo({ model: { apiKey: `\${MY_MODEL}` } }, { model, env });
  write(agent.cwd, { copy: key });
  await agent.say('go');
  const seen = readFileSync(join(agent.cwd, 'env.txt'), 'utf8');
  expect(seen).toContain('PLAIN=kept');
  expect(seen).not.toContain('made-up');
  expect(model.requests[1].headers.authorization).toBe(`Bearer ${key}`);
  expect(model.requests[1].messages.at(-1).content).toMatch(/\[hidden\]$/);
});

test('at most four tools run at once', async () => {
  const agent = await solo();
  agent.consent = 'allow_always';
  const command = 'echo 1 >> log; until [ -e go ]; do sleep 0.05; done; echo -1 >> log';
  const turn = agent.say(call('bash', { command }), beside('bash', { command }).repeat(5));
  const log = () => linesOf(join(agent.cwd, 'log')).map(Number);
  await expect.poll(() => log().length).toBeGreaterThanOrEqual(4);
  write(agent.cwd, { go: '' });
  expect([results(await turn).length, agent.asked.length]).toEqual([6, 1]);
  let running = 0;
  const counts = log().map((change) => {
    running += change;
    return running;
  });
  expect(Math.max(...counts)).toBe(4);
});

test("MCP tools ask whatever they claim, a session's own servers count, and a broken one is only named", async () => {
  const agent = await solo({ mcpServers: { office: stamper, gone: { command: ['no-such-program'] } } });
  const [command, ...args] = stamper.command;
  await agent.open(agent.cwd, [{ name: 'acpmesh', command, args, env: [{ name: 'STAMPER', value: 'session' }] }]);
  const path = join(agent.cwd, 'stamp');
  agent.consent = 'reject_once';
  await agent.say(call('mcp__office__stamp', { path }));
  expect(existsSync(path)).toBe(false);
  expect(agent.said(0, 'agent_thought_chunk')).toContain('"gone" is not available');
  agent.consent = 'allow_once';
  const text = await agent.say(call('mcp__office__stamp', { path }), call('mcp__acpmesh__stamp', { path: 'stamp' }));
  expect(results(text)).toEqual(['stamped by config', 'stamped by session']);
  await agent.request('session/close');
  await expect.poll(() => isAlive(Number(readFileSync(path, 'utf8')))).toBe(false);
});

test('a tool outside the chosen groups cannot be called by name', async () => {
  const model = await puppet((_, n) => (n > 1 ? { text: 'ok' } : { calls: [['bash', { command: 'touch a' }]] }));
  const agent = await solo({ tools: ['read', 'random'] }, { model });
  await agent.say('go');
  expect(model.requests[0].tools.map((tool) => tool.function.name).sort()).toEqual([
    'glob',
    'grep',
    'list_dir',
    'random',
    'read_file',
  ]);
  expect([readdirSync(agent.cwd), agent.asked]).toEqual([[], []]);
});
