import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { audited, runTask, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh, startNode, TestNode } from '../support/nodes.ts';

const statuses = ({ checks }, node) =>
  Object.fromEntries(
    checks
      .filter((one) => one.node === node)
      .map(({ agent, check, status }) => [agent ? `${agent} ${check}` : check, status]),
  );
const found = ({ checks }, check) => checks.find((one) => one.check === check && one.status !== 'ok');

test("starts each of the mesh's agents without a prompt, and gives each failure a remedy", async () => {
  const [audit, ran] = [join(scratch(), 'audit'), join(scratch(), 'ran')];
  const agents = {
    good: testAgent({ audit }),
    out: testAgent({ start: 'logged-out' }),
    dies: testAgent({ start: 'exit' }, { env: { API_KEY: 'very-secret' } }),
    mute: testAgent({ start: 'silent' }, { timeouts: { start: 0.3 } }),
    gone: { command: ['no-such-agent'] },
    plain: { program: ['touch', ran] },
  };
  const { laptop, gpu } = await startMesh({ laptop: {}, gpu: { agents, maxTreeMiB: 1 } });
  const { code, stdout } = await laptop.run(['doctor', '--json']);
  const diagnosis = JSON.parse(stdout);
  expect([code, diagnosis.ok]).toEqual([1, false]);
  expect(statuses(diagnosis, 'gpu')).toEqual({
    ...Object.fromEntries(
      ['link', 'version', 'clock', 'config', 'files', 'git', 'disk', 'ports', 'multicast'].map((one) => [one, 'ok']),
    ),
    'good agent': 'ok',
    'good login': 'unverified',
    'out login': 'failed',
    'dies agent': 'failed',
    'mute agent': 'failed',
    'gone agent': 'failed',
    'plain agent': 'ok',
  });
  expect(diagnosis.checks.filter(({ status, remedy }) => status !== 'ok' && !remedy)).toEqual([]);
  expect(stdout).toContain('cannot read its settings [hidden]');
  expect(audited(audit).map(({ method }) => method)).toEqual(['started', 'initialize', 'session/new']);
  expect(isAlive(audited(audit)[0].pid)).toBe(false);
  expect(readdirSync(`${gpu.home}-work`).filter((name) => name.startsWith('doctor'))).toEqual([]);
  expect(readdirSync(join(ran, '..'))).toEqual([]);
  expect(await laptop.run(['doctor', '--local'])).toMatchObject({
    code: 0,
    stdout: expect.not.stringContaining('gpu'),
  });
});

test('a login is proved by a turn that worked, and disproved by one that was refused', async () => {
  const node = await startNode('gpu', { agents: { a: testAgent(), b: testAgent() } });
  await runTask(node, { to: 'gpu/a', prompt: 'hi' });
  await runTask(node, { to: 'gpu/b', prompt: steps({ fail: { code: -32000, message: 'Expired' } }) });
  expect(statuses(await node.json('doctor'), 'gpu')).toMatchObject({ 'a login': 'ok', 'b login': 'failed' });
});

test('finds a peer that is offline, and one whose clock is wrong', async () => {
  const shift = join(scratch(), 'shift.cjs');
  writeFileSync(shift, 'const { now } = Date; Date.now = () => now() - 200_000;');
  const [laptop, slow, gone] = await Promise.all([
    startNode('laptop'),
    startNode('slow', {}, { env: { NODE_OPTIONS: `--require ${shift}` } }),
    startNode('gone'),
  ]);
  for (const node of [slow, gone]) await node.join(laptop);
  await gone.run(['down']);
  const diagnosis = await laptop.json('doctor');
  expect(found(diagnosis, 'clock')).toMatchObject({
    node: 'slow',
    status: 'failed',
    message: expect.stringContaining('3m behind'),
  });
  expect(found(diagnosis, 'link')).toMatchObject({
    node: 'gone',
    status: 'failed',
    remedy: expect.stringContaining(gone.address),
  });
});

test('a worker checks its links, but not the machines of members', async () => {
  const [laptop, worker] = await Promise.all([startNode('laptop'), startNode('worker')]);
  await worker.join(laptop, 'worker');
  expect(statuses(await worker.json('doctor'), 'laptop')).toEqual({ link: 'ok', version: 'ok', clock: 'ok' });
  expect(await worker.json('audit', '--mesh')).toMatchObject({ error: { code: 'forbidden' } });
});

test('with no node running, it finds what would keep one from starting or working', async () => {
  const other = await startNode('other');
  const bin = scratch();
  const listen = { host: '127.0.0.1', port: Number(other.address.split(':')[1]) };
  const node = new TestNode('gpu', { listen, dirs: { site: 'nowhere' }, maxTreeMiB: 2 ** 40 }, { env: { PATH: bin } });
  writeFileSync(join(node.home, 'token'), 'x');
  chmodSync(join(node.home, 'token'), 0o644);
  const diagnosis = await node.json('doctor');
  expect(statuses(diagnosis, 'gpu')).toEqual({
    config: 'failed',
    files: 'failed',
    git: 'failed',
    disk: 'warning',
    ports: 'failed',
    node: 'failed',
  });
  expect(found(diagnosis, 'files').remedy).toBe(`Run: chmod go= ${node.home}/token`);

  writeFileSync(join(bin, 'git'), '#!/bin/sh\necho git version 2.9.5', { mode: 0o755 });
  node.configure({ agent: {} });
  expect(await node.run(['doctor'])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Did you mean "agents".*2\.9\.5 is too old/s),
  });
});
