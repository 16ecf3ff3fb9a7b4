import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { audited, counted, eventsOf, linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh, startNode } from '../support/nodes.ts';

const arrangements = {
  async local(config) {
    const gpu = await startNode('gpu', config);
    return { caller: gpu, gpu };
  },
  async remote(config) {
    const { laptop, gpu } = await startMesh({ laptop: {}, gpu: config });
    return { caller: laptop, gpu };
  },
};

describe.each(Object.keys(arrangements))('the %s task host', (kind) => {
  async function setUp(config = {}, flags = {}) {
    const nodes = await arrangements[kind]({ agents: { a: testAgent(flags, config) } });
    return { ...nodes, api: await nodes.caller.api(), dir: scratch() };
  }

  test('runs a task and each turn once, however often they are sent', async () => {
    const { caller, api, dir } = await setUp();
    const prompt = steps({ mark: join(dir, 'runs') }, { say: 'done' });
    await Promise.all([1, 2, 3].map(() => api.delegate({ id: 'job', to: 'gpu', prompt })));
    expect(await runTask(caller, { id: 'job', to: 'gpu', prompt })).toMatchObject({
      state: 'completed',
      peer: 'gpu',
      agent: 'a',
      text: 'done',
    });
    for (const _ of [1, 2]) await api.wait(await api.send({ id: 'job', turn: 'second', prompt }));
    expect(linesOf(join(dir, 'runs'))).toHaveLength(2);
  });

  test('numbers events with no gap, and replays from any point', async () => {
    const { caller, api } = await setUp();
    const { id, text } = await runTask(caller, { to: 'gpu/a', prompt: steps({ count: { to: 20, pause: 2 } }) });
    const events = await eventsOf(caller, id);
    expect(text).toBe(counted(20));
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, i) => i + 1));
    expect((await api.events({ id, after: 4 })).events).toEqual(events.slice(4).map(({ seq, ...event }) => event));
  });

  test('queues a prompt that comes during a turn, in the same session and directory', async () => {
    const { caller, api, dir } = await setUp();
    const { id } = await api.delegate({
      to: 'gpu',
      prompt: steps({ write: ['kept', ''] }, { until: join(dir, 'go') }),
    });
    await api.send({ id, prompt: steps({ sh: 'ls' }, { tell: 'history' }) });
    await expect.poll(shown(caller, id)).toMatchObject({ state: 'running', turns: 2 });
    await caller.run(['delegate', '--to', 'gpu', steps({ mark: join(dir, 'go') })]);
    expect(await api.wait({ id })).toMatchObject({ state: 'completed', text: expect.stringMatching(/^kept\n.*until/) });
  });

  test('gives each task a fresh directory, away from the key', async () => {
    const { caller, gpu } = await setUp();
    const { text } = await runTask(caller, { to: 'gpu', prompt: steps({ write: ['left', ''] }, { tell: 'cwd' }) });
    expect(JSON.parse(text).startsWith(`${gpu.home}/`)).toBe(false);
    expect(readdirSync(JSON.parse(text))).toEqual(['left']);
    expect(await runTask(caller, { to: 'gpu', prompt: steps({ sh: 'ls -A' }, { say: '.' }) })).toMatchObject({
      text: '.',
    });
  });

  test('fills its slots, then its queue, then refuses; a queued task can be cancelled', async () => {
    const audit = join(scratch(), 'audit');
    const { caller, api } = await setUp({ slots: 1, queue: 1 }, { audit });
    const running = await api.delegate({ to: 'gpu', prompt: steps({ say: 'on' }, { sleep: 60_000 }) });
    await expect.poll(shown(caller, running.id)).toMatchObject({ text: 'on' });
    const queued = await api.delegate({ to: 'gpu', prompt: 'never' });
    await expect.poll(async () => (await api.agents()).agents[0]).toMatchObject({ running: 1, queued: 1 });
    expect((await caller.json('delegate', '--to', 'gpu', 'one more')).error.code).toBe('queue_full');
    expect(await api.cancel(queued)).toMatchObject({ state: 'cancelled' });
    expect(await api.cancel(running)).toMatchObject({ state: 'cancelled', text: 'on' });
    expect(audited(audit).filter(({ method }) => method === 'session/prompt')).toHaveLength(1);
    expect(await runTask(caller, { to: 'gpu', prompt: 'next' })).toMatchObject({ text: 'next' });
  });

  test('waits for a person, and takes the answer once', async () => {
    const { caller, api } = await setUp();
    const { id } = await api.delegate({
      to: 'gpu',
      prompt: steps({ ask: { title: 'first' } }, { ask: { title: 'second' } }),
    });
    for (const [title, allow] of [
      ['first', true],
      ['second', false],
    ]) {
      await expect.poll(shown(caller, id)).toMatchObject({ state: 'waiting', requests: [{ toolCall: { title } }] });
      await api.answer({ id, allow });
    }
    expect(await api.wait({ id })).toMatchObject({ state: 'completed', text: '[id-allow_once][id-reject_once]' });
    await expect(api.answer({ id, allow: true })).rejects.toMatchObject({ code: 'conflict' });
  });

  test('reads interrupted after its node is killed, continues on request, and starts what had not begun', async () => {
    const { caller, gpu, api, dir } = await setUp({ slots: 1 }, { store: scratch() });
    const { id } = await api.delegate({
      to: 'gpu',
      prompt: steps({ mark: join(dir, 'runs') }, { say: 'half' }, { hang: 1 }),
    });
    await expect.poll(shown(caller, id)).toMatchObject({ text: 'half' });
    const queued = await caller.json('delegate', '--to', 'gpu', '--detach', 'later');
    await gpu.kill();
    await gpu.up();
    expect(await api.wait({ id })).toMatchObject({ state: 'interrupted', text: 'half' });
    expect(await api.wait(queued)).toMatchObject({ state: 'completed', text: 'later' });
    expect(JSON.parse((await api.wait(await api.send({ id, prompt: steps({ tell: 'history' }) }))).text)).toHaveLength(
      2,
    );
    expect(linesOf(join(dir, 'runs'))).toHaveLength(1);
  });

  test('chooses a model, keeps it for follow-ups, and names the choices for a wrong one', async () => {
    const { caller, api } = await setUp();
    const prompt = steps({ tell: 'model' });
    const { id, text } = await runTask(caller, { to: 'gpu', model: 'Large', prompt });
    expect([text, (await api.wait(await api.send({ id, prompt }))).text]).toEqual(['"large"', '"large"']);
    expect((await runTask(caller, { to: 'gpu', model: 'huge', prompt })).error.message).toMatch(/small, large/);
  });
});
