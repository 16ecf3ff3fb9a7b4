import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh } from '../support/nodes.ts';

test('a member follows a task that was routed to its own caller, and is told where one still waits', async () => {
  const { laptop, desk } = await startMesh({ laptop: { agents: { a: testAgent({}, { slots: 1 }) } }, desk: {} });
  const gate = join(scratch(), 'gate');
  const [api, onlooker] = await Promise.all([laptop.api(), desk.api()]);
  await api.delegate({ id: 'first', prompt: steps({ until: gate }, { say: 'done' }) });
  await api.delegate({ id: 'second', prompt: 'next' });
  expect(await onlooker.show({ id: 'first' })).toMatchObject({ state: 'running', peer: 'laptop' });
  await expect(onlooker.show({ id: 'second' })).rejects.toThrow('waiting on laptop');
  writeFileSync(gate, '');
  expect(await onlooker.wait({ id: 'first' })).toMatchObject({ state: 'completed', text: 'done' });
  await api.wait({ id: 'second' });
  expect(await onlooker.show({ id: 'second' })).toMatchObject({ state: 'completed', text: 'next' });
});

test.each(['gpu', 'laptop'])('a member that watched a failed attempt on %s later shows the retry', async (to) => {
  const dir = scratch();
  const [script, gate, runs] = ['script', 'gate', 'runs'].map((name) => join(dir, name));
  const agents = { a: testAgent({ script }) };
  const { laptop, desk } = await startMesh({ laptop: { agents }, desk: {}, gpu: { agents } });
  writeFileSync(script, steps({ mark: runs }, { say: 'first try' }, { until: gate }, { exit: 1 }));
  const running = runTask(laptop, { id: 'job', to, retries: 1, prompt: 'second try' });
  await expect.poll(() => linesOf(runs)).toHaveLength(1);
  await expect.poll(shown(desk, 'job')).toMatchObject({ text: 'first try' });
  rmSync(script);
  writeFileSync(gate, '');
  expect(await running).toMatchObject({ state: 'completed', text: 'second try' });
  await expect.poll(shown(desk, 'job')).toMatchObject({ state: 'completed', text: 'second try' });
});
