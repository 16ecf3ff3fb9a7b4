import { once } from 'node:events';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MESSAGE_LIMITS } from '../../src/base/limits.ts';
import { counted, linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh } from '../support/nodes.ts';

const mesh = (config) => startMesh({ laptop: {}, gpu: { agents: { a: testAgent({}, { slots: 4, ...config }) } } });

test.each([false, true])(
  'a message just under the limit passes and one just over fails alone (reuse: %s)',
  async (reuse) => {
    const { laptop } = await mesh({ reuse });
    const go = join(scratch(), 'go');
    const beside = runTask(laptop, { to: 'gpu', prompt: steps({ count: { to: 100, pause: 10 } }, { until: go }) });
    const under = await runTask(laptop, { to: 'gpu', prompt: steps({ big: MESSAGE_LIMITS.bytes - 500 }) });
    expect([under.state, under.text.length]).toEqual(['completed', MESSAGE_LIMITS.bytes - 500]);
    expect(await runTask(laptop, { to: 'gpu', prompt: steps({ big: MESSAGE_LIMITS.bytes }) })).toMatchObject({
      error: { code: 'too_large' },
    });
    await expect(runTask(laptop, { to: 'gpu', prompt: 'x'.repeat(MESSAGE_LIMITS.bytes) })).rejects.toMatchObject({
      code: 'too_large',
    });
    await runTask(laptop, { to: 'gpu', prompt: steps({ mark: go }) });
    expect(await beside).toMatchObject({ state: 'completed', text: counted(100) });
  },
);

test('a command outlives a crash of the calling node, and prints each chunk once', async () => {
  const { laptop } = await mesh();
  const runs = join(scratch(), 'runs');
  const command = laptop.spawn(['delegate', '--to', 'gpu', steps({ mark: runs }, { count: { to: 200, pause: 10 } })]);
  await expect.poll(() => command.stdout).toContain('10;');
  await laptop.kill();
  await laptop.up();
  expect(await command.done).toMatchObject({ code: 0, stdout: `${counted(200)}\n` });
  expect(linesOf(runs)).toHaveLength(1);
});

test("a task outlives its caller's exit", async () => {
  const { laptop } = await mesh();
  const command = laptop.spawn(['delegate', '--to', 'gpu', steps({ count: { to: 50, pause: 10 } })]);
  await expect.poll(() => command.stdout).toContain('2;');
  command.child.kill('SIGKILL');
  const [{ id }] = await laptop.json('tasks');
  expect(await laptop.json('wait', id)).toMatchObject({ state: 'completed', text: counted(50) });
});

test('a frozen peer goes offline, and the turn and the cancel sent meanwhile take effect when it thaws', async () => {
  const { laptop, gpu } = await mesh();
  const api = await laptop.api();
  const doomed = await api.delegate({ to: 'gpu', prompt: steps({ say: 'on' }, { sleep: 60_000 }) });
  await expect.poll(shown(laptop, doomed.id)).toMatchObject({ text: 'on' });
  process.kill(gpu.pid, 'SIGSTOP');
  const runs = join(scratch(), 'runs');
  const unconfirmed = await api.delegate({ to: 'gpu', prompt: steps({ mark: runs }, { say: 'ran' }) });
  await expect.poll(shown(laptop, unconfirmed.id)).toMatchObject({ state: 'unreachable' });
  expect(await laptop.states()).toEqual({ gpu: 'offline' });
  expect(await api.cancel(doomed)).toMatchObject({ state: 'unreachable' });
  process.kill(gpu.pid, 'SIGCONT');
  expect(await api.wait(unconfirmed)).toMatchObject({ state: 'completed', text: 'ran' });
  expect(await api.wait(doomed)).toMatchObject({ state: 'cancelled' });
  expect(linesOf(runs)).toHaveLength(1);
});

test('a watcher that stops reading holds up nobody, and misses nothing', async () => {
  const { laptop } = await mesh();
  const size = 60_000 * 1000;
  const command = laptop.spawn(['delegate', '--to', 'gpu', steps({ count: { to: 60_000, pad: 1000 } })]);
  await once(command.child.stdout, 'data');
  command.child.stdout.pause();
  const [{ id }] = (await (await laptop.api()).tasks({ text: false })).tasks;
  expect((await (await laptop.api()).wait({ id })).text.length).toBe(size);
  expect(command.stdout.length).toBeLessThan(size / 10);
  command.child.stdout.resume();
  expect((await command.done).stdout.length).toBe(size + 1);
});
