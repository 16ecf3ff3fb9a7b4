import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { linesOf } from '../support/agents.ts';
import { beside, call, editor, site, solo } from '../support/builtin.ts';
import { write } from '../support/git.ts';
import { scratch } from '../support/nodes.ts';

test('edits keep a BOM, CRLF and "$&", and refuse what is ambiguous or would damage the file', async () => {
  const agent = await solo();
  const latin = Buffer.from('caf\xe9', 'latin1');
  write(agent.cwd, { a: '\ufeffone\r\ntwo\r\nsame same\r\n', latin, binary: Buffer.from([1, 0]) });
  const edit = (old_string, new_string, more, as = call) =>
    as('edit_file', { path: 'a', old_string, new_string, ...more });
  expect(await agent.say(call('read_file', { path: 'a', limit: 2 }))).toBe(
    'RESULT 1\tone\n2\ttwo\n[3 lines in all. Go on with offset 3.]',
  );
  const faults = [
    edit('same', ''),
    edit('absent', ''),
    edit('caf', '', { path: 'latin' }),
    call('read_file', { path: 'binary' }),
  ];
  expect(await agent.say(...faults)).toMatch(/2 times.*not in the file.*not UTF-8.*binary/s);
  await agent.say(edit('one\ntwo', '$&\n2'), edit('same', 'x', { replace_all: true }, beside));
  expect(readFileSync(join(agent.cwd, 'a'), 'utf8')).toBe('\ufeff$&\r\n2\r\nx x\r\n');
  expect(readFileSync(join(agent.cwd, 'latin'))).toEqual(latin);
});

test('searches skip what git ignores, and survive a pattern that never ends', async () => {
  const agent = await solo();
  write(agent.cwd, {
    '.gitignore': 'out/\n',
    'src/a.ts': 'x\nNeedle',
    'out/a.ts': 'needle',
    'b.md': `needle ${'a'.repeat(60)}!`,
  });
  expect(
    await agent.say(
      call('glob', { pattern: '*.ts' }),
      call('glob', { pattern: './src/**' }),
      call('grep', { pattern: 'needle', include: '*.ts', ignore_case: true }),
    ),
  ).toBe('RESULT src/a.ts\nRESULT src/a.ts\nRESULT src/a.ts:2:Needle');
  expect(await agent.say(call('grep', { pattern: '(a+)+$' }), call('grep', { pattern: '(' }))).toMatch(
    /too slow.*Invalid regular/s,
  );
});

test('a command has a directory, a time limit and cut output, and leaves nothing running', async () => {
  const agent = await solo();
  write(agent.cwd, { 'sub/file': '' });
  const bash = (command, more) => agent.say(call('bash', { command, ...more }));
  const pid = (name) => Number(linesOf(join(agent.cwd, name))[0]);
  expect(await bash('ls; exit 3', { cwd: 'sub' })).toBe('RESULT file\n[The command exited with code 3.]');
  const long = await bash('seq 1 200000');
  expect(long).toMatch(/^RESULT 1\n.*characters cut.*200000$/s);
  expect(long.length).toBeLessThan(30_100);
  expect(await bash('sleep 600', { timeout: 0.2 })).toContain('stopped after 0.2 s');
  await bash('sleep 600 & echo $! > left');
  expect(isAlive(pid('left'))).toBe(false);

  const turn = agent.prompt(call('bash', { command: 'echo $$ > cancelled; sleep 600' }));
  await expect.poll(() => pid('cancelled')).toBeGreaterThan(0);
  await agent.cancel();
  expect([(await turn).stopReason, isAlive(pid('cancelled'))]).toEqual(['cancelled', false]);

  await bash('echo ready; echo $$ > server; sleep 600', { background: true });
  await expect.poll(() => pid('server')).toBeGreaterThan(0);
  expect(await agent.say(call('bash_output', { id: 1, wait: 0.1 }))).toMatch(/ready\n.*still running/);
  agent.running.child.stdin.end();
  await agent.running.done;
  expect(isAlive(pid('server'))).toBe(false);
});

test('it fetches a page as text, searches where there is an endpoint, and can be cancelled mid-page', async () => {
  const web = await site(({ url, headers }, response) => {
    if (url === '/endless') return response.write('more');
    if (url === '/page')
      return response.setHeader('content-type', 'text/html').end('<script>no</script><p>Caf&eacute;</p>');
    response.end(JSON.stringify({ results: [{ title: headers['x-plan'], url, content: 'found' }] }));
  });
  const agent = await solo({
    privateHosts: [web.host],
    search: { url: `${web.url}/?q={query}`, headers: { 'x-plan': 'free' } },
  });
  const turn = agent.prompt(call('web_fetch', { url: `${web.url}/endless` }));
  await expect.poll(() => web.paths).toEqual(['/endless']);
  await agent.cancel();
  expect((await turn).stopReason).toBe('cancelled');
  expect(await agent.say(call('web_fetch', { url: `${web.url}/page` }), call('web_search', { query: 'a&b=$&' }))).toBe(
    'RESULT Café\nRESULT free\n/?q=a%26b%3D%24%26\nfound',
  );
});

test('an MCP server over HTTP gets its headers, and its tools the permission that the config gives', async () => {
  const serve = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: 'test', version: '1' });
      server.registerTool('look.up', {}, () => ({ content: [{ type: 'text', text: 'found' }] }));
      return server;
    }),
  );
  const { url } = await site((request, response) =>
    request.headers['x-team'] === 'a' ? serve(request, response) : response.writeHead(401).end(),
  );
  const agent = await solo({ mcpServers: { wiki: { url, headers: { 'x-team': 'a' }, permission: 'read' } } });
  expect([await agent.say(call('mcp__wiki__look_up')), agent.asked]).toEqual(['RESULT found', []]);
});

test('a to-do list is a plan, a question is a form, and draws stay in range', async () => {
  const agent = await solo();
  expect(await agent.say('TOOLS')).not.toContain('web_search');
  await agent.say(call('todo_write', { todos: [{ content: 'Look', status: 'in_progress' }] }));
  expect(agent.updates.find(({ sessionUpdate }) => sessionUpdate === 'plan').entries).toMatchObject([
    { content: 'Look' },
  ]);
  const question = call('ask_user_question', { question: 'Which?', choices: ['red', 'blue'] });
  expect(await agent.say(question)).toContain('No answer came');
  agent.answer = 'blue';
  expect(await agent.say(question)).toBe('RESULT The user answered: blue');
  expect(agent.asked[0]).toMatchObject({
    message: 'Which?',
    requestedSchema: { properties: { answer: { enum: ['red', 'blue'] } } },
  });
  expect(new Set((await agent.say(call('random', { min: 4, max: 6, count: 200 }))).match(/\d+/g))).toEqual(
    new Set('456'),
  );
});

test("notes outlast the process, are found by their words, and a project's stay with it", async () => {
  const first = await solo();
  await first.say(
    call('save_memory', { topic: 'release', text: 'Deploys happen on Tuesdays' }),
    call('save_memory', { topic: 'style', text: 'Prefers deploying with flags', scope: 'user' }),
    call('save_memory', { topic: 'other', text: 'Unrelated' }),
  );
  const agent = await (await editor(first.home)).open();
  const topics = async () =>
    (await agent.say(call('recall_memory', { query: 'deployed' }))).match(/\w+ \(\w+\)/g).sort();
  expect(await topics()).toEqual(['release (project)', 'style (user)']);
  await agent.open(scratch());
  expect(await topics()).toEqual(['style (user)']);
});
