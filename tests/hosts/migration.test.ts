import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventsOf, runTask } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { ROOT, TestNode } from '../support/nodes.ts';

/** Homes as each release left them. See `tests/fixtures/record.ts`. They hold the addresses of test hosts. */
const FIXTURES = join(ROOT, 'tests/fixtures');
const releases = readdirSync(FIXTURES).filter((name) => /^\d/.test(name));

// In a process of its own, since the driver keeps its lock until it is collected.
const RESTORE = `new (require('libsql'))(process.argv[1]).exec('PRAGMA journal_mode = WAL;' + fs.readFileSync(0))`;

function restore(release: string, name: string, host) {
  const node = new TestNode(name, {}, { host });
  const from = join(FIXTURES, release, name);
  for (const file of ['config.yaml', 'key.json']) cpSync(join(from, file), join(node.home, file));
  const input = readFileSync(join(from, 'acpmesh.sql'));
  execFileSync(process.execPath, ['-e', RESTORE, join(node.home, 'acpmesh.db')], { cwd: ROOT, input });
  return node.up();
}

describeOnHosts('stored data', () => {
  test.each(releases)('of release %s keeps its mesh, settings and tasks, and open work goes on', async (release) => {
    const net = await hosts(2);
    const laptop = await restore(release, 'laptop', net.host(1));
    const api = await laptop.api();
    // The other node is still off, so all of this comes from the database.
    expect(await api.status()).toMatchObject({ role: 'member', draining: true });
    expect((await api.peers()).peers).toMatchObject([
      {
        name: 'gpu',
        role: 'member',
        enabled: true,
        agents: expect.arrayContaining([expect.objectContaining({ tags: ['cuda'] })]),
      },
      { name: 'idle', role: 'worker', enabled: false },
    ]);
    const shown = await Promise.all(['answered', 'failed', 'fanout', 'debate'].map((id) => api.show({ id })));
    expect(shown).toMatchObject([
      { state: 'completed', turns: 2, peer: 'gpu', text: 'Second, with ünïcode' },
      { state: 'failed', error: { code: 'agent_exited' } },
      { state: 'completed', kind: 'fanout', children: [expect.any(String), expect.any(String)] },
      { state: 'completed', kind: 'debate', outcome: 'consensus', answer: 'yes' },
    ]);
    const prompts = (await eventsOf(laptop, 'answered')).filter(({ type }) => type === 'prompt');
    expect(prompts.map(({ turn }) => turn.prompt[0].text)).toEqual(['First', 'Second, with ünïcode']);
    expect((await api.audit()).entries.map(({ action }) => action)).toEqual(
      expect.arrayContaining(['invited', 'removed', 'disabled', 'drained']),
    );

    await restore(release, 'gpu', net.host(2));
    expect(await api.wait({ id: 'unsent' })).toMatchObject({ state: 'completed', text: 'Later' });
    expect(await api.wait({ id: 'running' })).toMatchObject({ state: 'interrupted' });
    expect(await runTask(laptop, { pool: 'fast', prompt: 'New' })).toMatchObject({ state: 'completed', text: 'New' });
  });
});
