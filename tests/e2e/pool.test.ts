import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh } from '../support/nodes.ts';

const worker = (config = {}, flags = {}) => ({ agents: { a: testAgent(flags, { slots: 1, reuse: true, ...config }) } });

/** An agent that ignores its prompt while `script` exists. */
function scripted(...list) {
  const script = join(scratch(), 'script');
  writeFileSync(script, steps(...list));
  return { script, config: worker({ description: 'poems' }, { script }) };
}

test('best-fit is the default, filters narrow it, and every exclusion is explained', async () => {
  const { laptop } = await startMesh({
    laptop: { pools: { writers: { targets: ['docs'] } } },
    docs: worker({ description: 'Writes documentation' }),
    db: { ...worker({ description: 'Database migrations' }), tags: ['linux'] },
  });
  const peerFor = async (...args) => (await laptop.json('delegate', ...args)).peer;
  expect(await peerFor('Migrate the users table')).toBe('db');
  expect(await peerFor('--pool', 'writers', 'Migrate the users table')).toBe('docs');
  expect(await peerFor('--tag', 'linux', 'Document this')).toBe('db');
  const explained = await laptop.json('delegate', '--explain', '--tag', 'linux', 'migrate');
  expect(explained).toMatchObject({
    state: 'completed',
    candidates: [{ target: 'db/a' }, { target: 'docs/a', excluded: 'lacks the tag linux' }],
  });
  expect((await laptop.run(['delegate', '--dry-run', 'migrate'])).stdout).toMatch(/db\/a +\d\.\d\d +100% +0% +free/);
  expect(await laptop.run(['delegate', '--agent', 'b', 'hi'])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('docs/a: not named b'),
  });
  expect(await laptop.json('tasks')).toHaveLength(4);
});

test('round-robin rotates exactly, across a restart and as a peer goes and returns', async () => {
  const { laptop, ...workers } = await startMesh({ laptop: {}, a: worker(), b: worker(), c: worker() });
  const next = async (count) => {
    const peers = [];
    while (peers.length < count) peers.push((await runTask(laptop, { policy: 'round-robin', prompt: 'hi' })).peer);
    return peers;
  };
  const [x, y, z] = await next(3);
  expect(await next(7)).toEqual([x, y, z, x, y, z, x]);
  await laptop.run(['down']);
  await laptop.up();
  await expect.poll(() => laptop.states()).toEqual({ a: 'online', b: 'online', c: 'online' });
  await workers[z].run(['down']);
  expect(await next(3)).toEqual([y, x, y]);
  await workers[z].up();
  await expect.poll(async () => (await laptop.json('agents')).every(({ online, ready }) => online && ready)).toBe(true);
  expect(await next(3)).toEqual([z, x, y]);
});

test('tasks wait with their caller, in order and across its restart, and take the first slot that frees anywhere', async () => {
  const { laptop } = await startMesh({ laptop: {}, a: worker(), b: worker() });
  const [api, dir] = [await laptop.api(), scratch()];
  for (const to of ['a', 'b']) await laptop.run(['delegate', '--to', to, '--detach', steps({ until: join(dir, to) })]);
  const first = await laptop.run(['delegate', '--detach', steps({ sh: `echo 0 >> ${dir}/order` })]);
  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining('still waiting on this machine') });
  const rest = [];
  for (const i of [1, 2, 3])
    rest.push(await api.delegate({ policy: 'random', prompt: steps({ sh: `echo ${i} >> ${dir}/order` }) }));
  expect(await api.cancel(rest[1])).toMatchObject({ state: 'cancelled' });
  expect((await laptop.run(['delegate', '--timeout', '0.3', 'late'])).code).toBe(3);
  await laptop.kill();
  await laptop.up();
  writeFileSync(join(dir, 'b'), '');
  expect(await api.wait(rest[2])).toMatchObject({ state: 'completed', peer: 'b', attempts: [] });
  expect(linesOf(join(dir, 'order'))).toEqual(['0', '1', '3']);
});

test('callers that compete never overfill a worker, and take turns', async () => {
  const { gpu, ...callers } = await startMesh({ gpu: worker({ slots: 2 }), a: {}, b: {}, c: {} });
  const log = join(scratch(), 'log');
  const work = (name) => steps({ sh: `echo +${name} >> ${log}` }, { sleep: 30 }, { sh: `echo - >> ${log}` });
  const tasks = await Promise.all(
    Object.values(callers).flatMap((node) =>
      Array.from({ length: 12 }, () => runTask(node, { policy: 'lowest-load', prompt: work(node.name) })),
    ),
  );
  expect(new Set(tasks.map(({ state }) => state))).toEqual(new Set(['completed']));
  let running = 0;
  for (const line of linesOf(log)) {
    running += line === '-' ? -1 : 1;
    expect(running).toBeLessThanOrEqual(2);
  }
  const firstHalf = linesOf(log)
    .filter((line) => line !== '-')
    .slice(0, 18);
  for (const name of Object.keys(callers))
    expect(firstHalf.filter((line) => line === `+${name}`).length).toBeGreaterThanOrEqual(4);
  await expect.poll(() => gpu.json('agents')).toMatchObject([{ running: 0, queued: 0 }]);
});

test('a task that did nothing moves on, each attempt is listed, and the agents cool down', async () => {
  const limited = scripted(
    { say: 'Over quota' },
    { fail: { code: -32003, message: 'Quota', data: { resetsAt: new Date(Date.now() + 3_600_000) } } },
  );
  const { laptop, out } = await startMesh({
    laptop: { agents: { a: { command: ['no-such-agent'], description: 'poems' } } },
    limited: limited.config,
    out: worker({ description: 'poems' }, { start: 'logged-out' }),
    well: worker(),
  });
  const task = await runTask(laptop, { prompt: 'a poem' });
  expect(task).toMatchObject({ state: 'completed', peer: 'well', text: 'a poem' });
  expect(task.attempts.map(({ error }) => error.code).sort()).toEqual(['agent_missing', 'logged_out', 'rate_limited']);
  await expect
    .poll(async () => (await laptop.json('agents')).map(({ health }) => health))
    .toEqual(['failing', 'rate-limited', 'logged-out', 'healthy']);
  expect((await laptop.run(['agents'])).stderr).toMatch(/tries it again in 59m.*Log the agent in on out/s);
  expect(await out.json('show', task.id)).toMatchObject({ state: 'completed', peer: 'well' });
  expect(await runTask(laptop, { prompt: 'hello' })).toMatchObject({ peer: 'well' });
});

test('after its reset time an agent is let back in through one trial', async () => {
  const { script, config } = scripted({
    fail: { code: 429, message: 'Slow down', data: { resetsAt: new Date(Date.now() + 5000) } },
  });
  config.agents.a.slots = 3;
  const { gpu } = await startMesh({ gpu: config });
  const [api, go] = [await gpu.api(), join(scratch(), 'go')];
  expect((await runTask(gpu, { prompt: 'hi' })).error.code).toBe('rate_limited');
  await expect(api.delegate({ prompt: 'hi' })).rejects.toThrow(/gpu\/a: rate-limited/);
  rmSync(script);
  await expect.poll(async () => (await api.agents()).agents[0].ready).toBe(true);
  const trial = await api.delegate({ prompt: steps({ until: go }) });
  await expect(api.delegate({ prompt: 'hi' })).rejects.toThrow(/rate-limited/);
  writeFileSync(go, '');
  await api.wait(trial);
  expect((await api.agents()).agents).toMatchObject([{ health: 'healthy' }]);
});

test('a task that acted and then failed stays failed, unless retries are asked for', async () => {
  const { config } = scripted(
    { update: { sessionUpdate: 'tool_call', toolCallId: '1', title: 'Edit' } },
    { fail: { code: -32603, message: 'Broke' } },
  );
  const { laptop } = await startMesh({ laptop: {}, bad: config, well: worker() });
  expect(await runTask(laptop, { prompt: 'a poem' })).toMatchObject({ state: 'failed', peer: 'bad', attempts: [] });
  expect((await laptop.json('agents'))[0].health).toBe('healthy');
  expect(await runTask(laptop, { to: 'bad', retries: 2, prompt: 'x' })).toMatchObject({
    state: 'failed',
    attempts: [{ peer: 'bad' }, { peer: 'bad' }],
  });
});

test('when a worker goes silent, only a task with retries runs elsewhere, and its first run is stopped later', async () => {
  const { config } = scripted({ say: 'on' }, { sleep: 60_000 });
  config.agents.a.slots = 2;
  const { laptop, silent } = await startMesh({ laptop: {}, silent: config, well: worker() });
  const api = await laptop.api();
  const [stays, moves] = [
    await api.delegate({ prompt: 'a poem' }),
    await api.delegate({ prompt: 'a poem', retries: 1 }),
  ];
  for (const { id } of [stays, moves]) await expect.poll(shown(laptop, id)).toMatchObject({ text: 'on' });
  process.kill(silent.pid, 'SIGSTOP');
  expect(await api.wait(moves)).toMatchObject({
    state: 'completed',
    peer: 'well',
    text: 'a poem',
    attempts: [{ peer: 'silent' }],
  });
  expect(await api.show(stays)).toMatchObject({ state: 'unreachable', peer: 'silent' });
  process.kill(silent.pid, 'SIGCONT');
  await expect.poll(() => silent.json('tasks')).toMatchObject([{ id: stays.id, state: 'running' }]);
});

test('a second --to is refused, and a pool says which of its targets match nothing', async () => {
  const { laptop } = await startMesh({ laptop: { ...worker(), pools: { typo: { targets: ['gup'] } } } });
  expect(await laptop.run(['delegate', '--to', 'laptop', '--to', 'laptop', 'hi'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('acpmesh fanout'),
  });
  expect((await laptop.run(['delegate', '--pool', 'typo', 'hi'])).stderr).toContain('no known agent with: gup');
});
