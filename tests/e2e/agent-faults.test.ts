import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { audited, counted, eventsOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh, startNode } from '../support/nodes.ts';

const hosting = (agents, options) => startNode('gpu', { agents }, options);
const pidsIn = (audit) => [...new Set(audited(audit).map(({ pid }) => pid))];

test('three ways of failing to start are told apart and leave no process, and a slow start works', async () => {
  const audit = join(scratch(), 'audit');
  const agents = {
    missing: { command: ['no-such-agent-program'] },
    exits: testAgent({ start: 'exit', audit }, { env: { API_KEY: 'very-secret-value' } }),
    silent: testAgent({ start: 'silent', audit }, { timeouts: { start: 1.5 } }),
    slow: testAgent({ start: 'slow' }),
  };
  const gpu = await hosting(agents);
  const [missing, exits, silent, slow] = await Promise.all(
    Object.keys(agents).map((name) => runTask(gpu, { to: `gpu/${name}`, prompt: 'hi' })),
  );
  expect(missing.error).toMatchObject({
    code: 'agent_missing',
    message: expect.stringContaining('no-such-agent-program'),
  });
  expect(exits.error).toMatchObject({
    code: 'agent_exited',
    message: expect.stringMatching(/code 3.*\ncannot read its settings \[hidden\]/),
  });
  expect(silent.error.code).toBe('agent_start_timeout');
  expect(slow).toMatchObject({ state: 'completed', text: 'hi' });
  expect(pidsIn(audit).map(isAlive)).toEqual([false, false]);
  expect((await gpu.run(['logs'])).stdout).not.toContain('very-secret-value');
});

test.each([false, true])(
  'an agent that goes deaf is stopped at the idle limit, and the next task runs (reuse: %s)',
  async (reuse) => {
    const audit = join(scratch(), 'audit');
    const gpu = await hosting({ a: testAgent({ audit }, { reuse, slots: 1, timeouts: { idle: 1 } }) });
    const stalled = await runTask(gpu, { to: 'gpu', prompt: steps({ say: 'one' }, { hang: 1 }) });
    expect(stalled).toMatchObject({ state: 'failed', text: 'one', error: { code: 'agent_stalled' } });
    expect(pidsIn(audit).map(isAlive)).toEqual([false]);
    expect(await runTask(gpu, { to: 'gpu', prompt: 'next' })).toMatchObject({ text: 'next' });
  },
);

test('no limit ends a turn that keeps streaming or waits for a person, but --timeout ends a slow one', async () => {
  const gpu = await hosting({ a: testAgent({}, { slots: 3, timeouts: { idle: 1.5, start: 3 } }) });
  const api = await gpu.api();
  const asking = await api.delegate({ to: 'gpu', timeout: 3, prompt: steps({ ask: {} }) });
  const prompt = steps({ count: { to: 40, pause: 100 } });
  const [steady, limited] = await Promise.all([
    runTask(gpu, { to: 'gpu', prompt }),
    gpu.run(['delegate', '--to', 'gpu', '--timeout', '1', prompt]),
  ]);
  expect(steady).toMatchObject({ state: 'completed', text: counted(40) });
  expect(limited.code).toBe(3);
  await api.answer({ id: asking.id, allow: true });
  expect(await api.wait(asking)).toMatchObject({ state: 'completed' });
});

test.each(['cancel', 'down', 'kill'])('a stubborn grandchild behind a wrapper is gone after %s', async (how) => {
  const pidFile = join(scratch(), 'pid');
  const gpu = await hosting({ a: { command: ['sh', '-c', '"$@"; exit', 'sh', ...testAgent().command], spare: false } });
  const { id } = await (await gpu.api()).delegate({
    to: 'gpu',
    prompt: steps({ stubborn: pidFile }, { say: 'on' }, { sleep: 60_000 }),
  });
  await expect.poll(shown(gpu, id)).toMatchObject({ text: 'on' });
  const pid = Number(readFileSync(pidFile, 'utf8'));
  if (how === 'kill') await gpu.kill();
  expect(isAlive(pid)).toBe(true);
  await gpu.run({ cancel: ['cancel', id], down: ['down', '--now'], kill: ['up'] }[how]);
  expect(isAlive(pid)).toBe(false);
});

test('noise on stdout and stderr goes to the log', async () => {
  const gpu = await hosting({ a: testAgent({ start: 'noisy' }) });
  expect(await runTask(gpu, { to: 'gpu', prompt: 'fine' })).toMatchObject({ state: 'completed', text: 'fine' });
  await expect.poll(async () => (await gpu.run(['logs'])).stdout).toMatch(/Welcome to the agent!/);
  expect((await gpu.run(['logs'])).stdout).toContain('grumble');
});

test('what the node does not know is passed on or refused, and an error keeps its code and data', async () => {
  const { laptop } = await startMesh({ laptop: {}, gpu: { agents: { a: testAgent({ start: 'early' }) } } });
  const odd = [
    { sessionUpdate: 'hologram', shape: { deep: [1] } },
    { sessionUpdate: 'usage_update', used: null, size: null, cost: { amount: null } },
  ];
  const fail = { code: -32123, message: 'No good', data: { why: ['because'] } };
  const task = await runTask(laptop, {
    to: 'gpu',
    prompt: steps(...odd.map((update) => ({ update })), { call: 'fs/read_text_file' }, { fail }),
  });
  expect(task).toMatchObject({
    state: 'failed',
    text: '[-32601]',
    error: { code: 'agent_error', rpcCode: fail.code, data: fail.data },
  });
  const updates = (await eventsOf(laptop, task.id)).flatMap(({ update }) => update ?? []);
  expect(updates.slice(0, 3)).toEqual([{ sessionUpdate: 'available_commands_update', availableCommands: [] }, ...odd]);
});

test('a turn with no output is reported as empty', async () => {
  const gpu = await hosting({ a: testAgent() });
  expect(await gpu.run(['delegate', '--to', 'gpu', '[]'])).toMatchObject({
    code: 0,
    stdout: '',
    stderr: expect.stringContaining('empty'),
  });
  expect((await gpu.json('tasks'))[0]).toMatchObject({ state: 'completed', empty: true });
});

test('listed login methods are left alone, and a logged-out agent names its node', async () => {
  const audit = join(scratch(), 'audit');
  const gpu = await hosting({ in: testAgent({ audit }), out: testAgent({ start: 'logged-out' }) });
  expect(await runTask(gpu, { to: 'gpu/in', prompt: 'hi' })).toMatchObject({ state: 'completed' });
  expect(audited(audit).map(({ method }) => method)).not.toContain('authenticate');
  const { error } = await runTask(gpu, { to: 'gpu/out', prompt: 'hi' });
  expect(error).toMatchObject({ code: 'logged_out', message: expect.stringMatching(/Log the agent in on gpu/) });
});

test('a follow-up loads the session and sets the mode again, or says that the context is gone', async () => {
  const store = scratch();
  const config = { mode: 'ask' };
  const gpu = await hosting({
    loads: testAgent({ store }, config),
    refuses: testAgent({ store, load: 'refuse' }),
    cannot: testAgent(),
  });
  const tasks = await Promise.all(
    ['loads', 'refuses', 'cannot'].map((name) => runTask(gpu, { to: `gpu/${name}`, prompt: 'first' })),
  );
  await gpu.run(['down']);
  await gpu.up();
  const [loads, ...lost] = await Promise.all(tasks.map(({ id }) => gpu.json('send', id, steps({ tell: 'mode' }))));
  expect(loads).toMatchObject({ state: 'completed', text: '"ask"' });
  for (const task of lost) expect(task).toMatchObject({ state: 'failed', text: '', error: { code: 'context_lost' } });
});

test('each task gets its own process and the next finds a spare, unless the agent is reused', async () => {
  const audit = join(scratch(), 'audit');
  const gpu = await hosting({ own: testAgent({ audit }, { spare: true }), shared: testAgent({}, { reuse: true }) });
  const pidOf = async (to) => Number((await runTask(gpu, { to, prompt: steps({ tell: 'pid' }) })).text);
  const first = await pidOf('gpu/own');
  await expect.poll(() => audited(audit).filter(({ method }) => method === 'initialize')).toHaveLength(2);
  const spare = pidsIn(audit).find((pid) => pid !== first);
  expect(await pidOf('gpu/own')).toBe(spare);
  expect(await pidOf('gpu/shared')).toBe(await pidOf('gpu/shared'));
});

test('an agent sees only safe variables and those that are named', async () => {
  const gpu = await hosting(
    { a: testAgent({}, { env: { GIVEN: `\${SOURCE}` } }) },
    { env: { SOURCE: 'yes', AWS_SECRET_ACCESS_KEY: 'no' } },
  );
  const env = JSON.parse((await runTask(gpu, { to: 'gpu', prompt: steps({ tell: 'env' }) })).text);
  expect(
    Object.keys(env)
      .filter((name) => !name.startsWith('__CF'))
      .sort(),
  ).toEqual(['ACPMESH_OWNER', 'GIVEN', 'HOME', 'PATH']);
  expect(env.GIVEN).toBe('yes');
});

test('a plain program reads the prompt and writes the answer, and a failure shows its stderr', async () => {
  const gpu = await hosting({
    upper: { program: ['tr', 'a-z', 'A-Z'] },
    fails: { program: ['sh', '-c', 'echo broken >&2; exit 2'] },
  });
  expect(await runTask(gpu, { to: 'gpu/upper', prompt: '$(id); é' })).toMatchObject({
    state: 'completed',
    text: '$(ID); é',
  });
  expect((await runTask(gpu, { to: 'gpu/fails', prompt: 'x' })).error.message).toMatch(/code 2.*\nbroken/);
});
