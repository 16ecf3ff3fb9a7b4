import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { troubleOf } from '../../src/agents/trouble.ts';
import { beside, call, editor, homeWith, puppet, scripted, site, solo } from '../support/builtin.ts';
import { write } from '../support/git.ts';
import { TestNode } from '../support/nodes.ts';

const withModel = async (reply, settings) => solo(settings, { model: await puppet(reply) });
const lastOf = ({ messages }) => messages.at(-1).content;

describe.each(['openai-compatible', 'anthropic', 'google'])('in the %s style', (provider) => {
  test('it runs parallel calls, counts tokens, cancels, and loads its session after being killed', async () => {
    const agent = await solo({ model: { provider, apiKey: 'key' } });
    write(agent.cwd, { a: 'first', b: 'second' });
    expect(await agent.prompt(call('read_file', { path: 'a' }), beside('read_file', { path: 'b' }))).toMatchObject({
      stopReason: 'end_turn',
      text: 'RESULT 1\tfirst\nRESULT 1\tsecond',
      usage: { inputTokens: 2, outputTokens: 2 },
    });

    const slow = agent.prompt('SLOW 600');
    await expect.poll(agent.said).toContain('tick 1');
    await agent.cancel();
    expect((await slow).stopReason).toBe('cancelled');

    agent.consent = () => new Promise(() => agent.running.child.kill('SIGKILL'));
    await expect(agent.prompt(call('write_file', { path: 'c', content: '' }))).rejects.toThrow();
    const next = await editor(agent.home);
    next.sessionId = agent.sessionId;
    await next.request('session/load', { cwd: agent.cwd, mcpServers: [] });
    expect(next.said()).toContain('second');
    expect(await next.say('HISTORY')).toMatch(/^CALL read_file.*SLOW 600.*HISTORY$/);
    expect(JSON.stringify(agent.requests.at(-1))).toContain('may or may not have taken effect');
  });

  test('its errors are those that health reads, and a long wait is left to the pool', async () => {
    const agent = await solo({ model: { provider, apiKey: 'key' } });
    const trouble = (prompt) => agent.prompt(prompt).catch(troubleOf);
    expect(await trouble('FAIL 401')).toEqual({ kind: 'logged-out' });
    const limited = await trouble('FAIL 429 {"headers":{"retry-after":"600"}}');
    expect(limited.kind).toBe('rate-limited');
    expect(limited.resetsAt).toBeGreaterThan(Date.now() + 500_000);
    expect(await trouble('FAIL 400')).toBeUndefined();
    expect(agent.requests).toHaveLength(3);
    expect(await trouble('FAIL 503 {"headers":{"retry-after":"0"}}')).toEqual({ kind: 'rate-limited' });
    expect(agent.requests).toHaveLength(6);
    expect(await agent.say('HISTORY')).toBe('HISTORY');
  });
});

test('a passing failure is retried, and an answer that stops short is an error', async () => {
  const replies = [{ status: 500, message: 'oops' }, { text: 'whole' }, { text: 'half', finish: null }];
  const agent = await withModel((_, n) => replies[n - 1]);
  expect(await agent.say('one')).toBe('whole');
  await expect(agent.prompt('two')).rejects.toThrow(/broke off|ended/);
  expect(agent.requests).toHaveLength(3);
});

test('a connection that breaks mid-answer fails the turn, and not the agent', async () => {
  const streams = [];
  const model = await site((_, response) => {
    streams.push(response);
    response.write(`data: ${JSON.stringify({ choices: [{ delta: { content: 'half' } }] })}\n\n`);
  });
  const agent = await solo({}, { model });
  const turn = agent.prompt('go');
  await expect.poll(agent.said).toBe('half');
  streams[0].destroy();
  await expect(turn).rejects.toThrow('connection to the model broke');
  expect(await agent.request('session/list')).toMatchObject({ sessions: [{ title: 'go' }] });
});

test('it stops after 50 steps, and a subagent after its own 100, which cannot start another', async () => {
  const agent = await withModel(({ messages }, n) => {
    if (n === 1 || (n === 2 && messages[1].content === 'dig')) return { calls: [['task', { prompt: 'dig' }]] };
    return { calls: [['glob', { pattern: `${n}` }]] };
  });
  expect(await agent.prompt('go')).toMatchObject({
    stopReason: 'max_turn_requests',
    text: expect.stringContaining('limit of 50 steps'),
  });
  const inner = agent.requests.filter(({ messages }) => messages[1].content === 'dig');
  expect([inner.length, agent.requests.length]).toEqual([100, 150]);
  expect(lastOf(inner[1])).toContain('There is no tool "task"');
});

test('the same call gets a warning, and then a stop', async () => {
  const agent = await withModel(() => ({ calls: [['list_dir']] }));
  expect(await agent.say('go')).toContain('same list_dir call 5 times');
  expect(agent.requests.map((one) => /same call/.test(lastOf(one)))).toEqual([false, false, false, true, true]);
});

test('sloppy arguments are mended, but never those that were cut off', async () => {
  const replies = [
    { calls: [['write_file', "{path: 'a', content: 'whole',}"]] },
    { calls: [['write_file', '{"path":"a","content":"ha']], finish: 'length' },
    { calls: [['read_file', { path: 7 }]] },
  ];
  const agent = await withModel((_, n) => replies[n - 1] ?? { text: 'done' });
  expect(await agent.say('go')).toBe('done');
  expect(readFileSync(join(agent.cwd, 'a'), 'utf8')).toBe('whole');
  expect(agent.requests.slice(2).map(lastOf).join('\n')).toMatch(/cut off.*\nBad arguments\. path/);
  for (const { tool_calls = [] } of agent.requests.at(-1).messages)
    for (const one of tool_calls) expect(JSON.parse(one.function.arguments)).toBeTypeOf('object');
});

test.each([
  ['before the context fills', 8000],
  ['when the real context is smaller than the setting', 200_000],
])('history is compacted %s, and the prompt is kept', async (_, contextWindow) => {
  let [steps, overflows] = [0, 0];
  const agent = await withModel(
    (body) => {
      const tokens = Math.round(JSON.stringify(body).length / 4);
      if (tokens > 8000) return { status: 400, message: `Maximum context length exceeded (${++overflows})` };
      if (!body.tools) return { text: 'THE NOTES' };
      return ++steps > 20 ? { text: 'done' } : { tokens, calls: [['read_file', { path: 'big', offset: steps }]] };
    },
    { model: { contextWindow }, tools: ['read'] },
  );
  write(agent.cwd, { big: `${'word '.repeat(10)}\n`.repeat(80) });
  expect(await agent.say('Keep these exact words')).toBe('done');
  expect(JSON.stringify(agent.requests.at(-1))).toMatch(/THE NOTES.*Keep these exact words/);
  expect(overflows > 0).toBe(contextWindow > 8000);
});

test('it reads each AGENTS.md from the root down', async () => {
  const { url, requests } = await scripted();
  const home = homeWith(url);
  write(home.cwd, { '.git/HEAD': '', 'AGENTS.md': '\ufeffUse tabs.\r\n', 'app/AGENTS.md': 'Use spaces here.' });
  await (await (await editor(home)).open(join(home.cwd, 'app'))).say('SAY hi');
  expect(requests[0].messages[0].content).toMatch(/:\nUse tabs\.\n.*Use spaces here/s);
});

test('alone, it takes a model from its flags, and says what to do without one', async () => {
  const home = new TestNode('bare');
  const { url, requests } = await scripted();
  const agent = await (await editor(home, { args: ['agent', '--base-url', url, '--model', 'tiny'] })).open();
  expect([await agent.say('SAY hi'), requests[0].model]).toEqual(['hi', 'tiny']);
  expect(await home.run(['agent'])).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('--base-url'),
  });
});
