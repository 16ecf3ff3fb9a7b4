import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { tokenOf } from '../support/acp-client.ts';
import { runTask, shown, steps, testAgent } from '../support/agents.ts';
import { scratch, startNode, TestNode } from '../support/nodes.ts';

const agents = { a: testAgent() };

test('one node runs in a home, and keeps its id and ports across a crash', async () => {
  const node = new TestNode('gpu');
  const rivals = await Promise.all([1, 2, 3].map(() => node.json('up')));
  expect(new Set(rivals.map(({ pid }) => pid)).size).toBe(1);
  const { id, address, url } = await node.up();
  expect(await node.run(['serve'])).toMatchObject({ code: 1, stderr: expect.stringContaining('already') });
  await node.kill();
  expect(await node.run(['status'])).toMatchObject({ code: 1, stderr: expect.stringContaining('acpmesh up') });
  expect(await node.up()).toMatchObject({ id, address, url });
  await node.run(['down']);
  expect(isAlive(node.pid)).toBe(false);
});

test('its files are private, and its log is JSON with no secrets or prompts', async () => {
  const node = await startNode('gpu', { agents });
  const invite = (await node.run(['invite'])).stdout.trim();
  await runTask(node, { to: 'gpu', prompt: 'a private thought' });
  await expect.poll(async () => (await node.run(['logs'])).stdout).toContain('turn ended');
  const files = ['.', ...readdirSync(node.home, { recursive: true })].filter((file) => file !== 'config.yaml');
  expect(files).toEqual(expect.arrayContaining(['key.json', 'token', 'acpmesh.db']));
  expect(files.filter((file) => statSync(join(node.home, file)).mode & 0o077)).toEqual([]);
  const log = (await node.run(['logs'])).stdout;
  for (const line of log.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
  for (const secret of [invite, await tokenOf(node), 'private thought']) expect(log).not.toContain(secret);
});

test('SIGTERM lets a running turn finish, and takes no new work meanwhile', async () => {
  const node = new TestNode('gpu', { agents });
  const served = node.spawn(['serve']);
  await expect.poll(() => served.stdout).toContain('node started');
  const go = join(scratch(), 'go');
  const { id } = await (await node.api()).delegate({
    to: 'gpu',
    prompt: steps({ say: 'on' }, { until: go }, { say: ' and done' }),
  });
  await expect.poll(shown(node, id)).toMatchObject({ text: 'on' });
  served.child.kill('SIGTERM');
  await expect.poll(() => served.stdout).toContain('node stopping');
  expect((await node.json('delegate', '--to', 'gpu', 'late')).error.message).toContain('stopping');
  writeFileSync(go, '');
  expect((await served.done).code).toBe(0);
  await node.up();
  expect(await node.json('show', id)).toMatchObject({ state: 'completed', text: 'on and done' });
});

test('with no agents configured, it offers those installed, or says how to add one', async () => {
  const bin = scratch();
  const node = new TestNode('gpu', { agents: undefined }, { env: { PATH: bin } });
  expect((await node.run(['up'])).stderr).toMatch(/No agents.*npm install -g/s);
  await node.run(['down']);
  for (const name of ['gemini', 'opencode', 'claude']) writeFileSync(join(bin, name), '', { mode: 0o755 });
  const { agents: found, hints } = await node.json('up');
  expect(found.map(({ name }) => name)).toEqual(['gemini']);
  expect(hints.join('\n')).toMatch(/claude-agent-acp.*opencode/is);
});

test('a bad config or a taken port stops `up` with exit code 2', async () => {
  const first = await startNode('a');
  const port = Number(first.address.split(':')[1]);
  expect(await new TestNode('b', { listen: { host: '127.0.0.1', port } }).run(['up'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('in use'),
  });
  expect(await new TestNode('c', { agent: {} }).run(['up'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "agents"'),
  });
});

test('a database from a newer version is refused untouched', async () => {
  const node = new TestNode('gpu');
  const path = join(node.home, 'acpmesh.db');
  const db = new Sqlite(path);
  db.exec('PRAGMA user_version = 999');
  db.close();
  const before = readFileSync(path);
  expect((await node.json('up')).error.code).toBe('version_mismatch');
  expect(readFileSync(path)).toEqual(before);
});

test('old tasks are pruned with their files', async () => {
  const node = await startNode('gpu', { agents });
  const { text } = await runTask(node, { to: 'gpu', prompt: steps({ write: ['file', ''] }, { tell: 'cwd' }) });
  await node.run(['down']);
  node.configure({ agents, keepDays: 1e-9 });
  await node.up();
  await expect.poll(() => existsSync(JSON.parse(text))).toBe(false);
  expect(await node.json('tasks')).toEqual([]);
});

test('a home too deep for a socket path works', async () => {
  const home = join(scratch(), 'deep'.repeat(30));
  const node = new TestNode('gpu', {}, { env: { ACPMESH_HOME: home } });
  mkdirSync(home);
  writeFileSync(join(home, 'config.yaml'), readFileSync(join(node.home, 'config.yaml')));
  await node.up();
  expect((await node.json('status')).home).toBe(home);
});
