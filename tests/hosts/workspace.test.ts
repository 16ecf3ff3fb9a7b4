import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventsOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { commitAll, contents, git, repository } from '../support/git.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { ROOT, startNode } from '../support/nodes.ts';
import { toolPrompts, writePermissiveSettings } from '../support/real-agents.ts';
import { realMesh, whyNoRealAgents } from '../support/real-mesh.ts';

async function slowMesh() {
  const net = await hosts(2);
  const agents = { a: testAgent({}, { reuse: true }) };
  const [laptop, gpu] = await Promise.all([
    startNode('laptop', {}, { host: net.host(1) }),
    startNode('gpu', { agents }, { host: net.host(2) }),
  ]);
  await gpu.join(laptop);
  for (const host of net.hosts)
    await host.exec('tc qdisc add dev eth0 root tbf rate 20mbit burst 32k latency 50ms'.split(' '));
  const transferring = (id) => async () =>
    (await (await laptop.api()).events({ id })).events.some(({ type }) => type === 'transfer');
  return { net, laptop, gpu, transferring, api: await laptop.api() };
}

describeOnHosts('trees on a slow link', () => {
  test('a large transfer shows progress, holds up no other task or heartbeat, and can be cancelled', async () => {
    const { laptop, api, transferring } = await slowMesh();
    const cwd = repository({ large: randomBytes(20_000_000) });
    const cancelled = await api.delegate({ to: 'gpu', cwd, prompt: 'never' });
    await expect.poll(transferring(cancelled.id)).toBe(true);
    expect(await api.cancel(cancelled)).toMatchObject({ state: 'cancelled' });

    const large = await api.delegate({ to: 'gpu', cwd, prompt: steps({ sh: 'wc -c < large' }) });
    await expect.poll(transferring(large.id)).toBe(true);
    expect(await runTask(laptop, { to: 'gpu', prompt: 'meanwhile' })).toMatchObject({ text: 'meanwhile' });
    expect(await api.show(large)).toMatchObject({ state: 'queued' });
    expect(await api.wait(large)).toMatchObject({ text: '20000000\n' });
    expect((await eventsOf(laptop, large.id)).filter(({ type }) => type === 'link')).toEqual([]);
  });

  test('a result whose fetch was cut can be fetched after its node restarts', async () => {
    const { net, laptop, gpu, api, transferring } = await slowMesh();
    const cwd = repository({ a: '' });
    const task = await api.delegate({ to: 'gpu', cwd, prompt: steps({ sh: 'head -c 8000000 /dev/urandom > large' }) });
    await expect.poll(transferring(task.id)).toBe(true);
    await net.cut(...net.hosts);
    await expect.poll(shown(laptop, task.id)).toMatchObject({ state: 'completed' });
    expect((await laptop.run(['apply', task.id], { cwd })).code).toBe(4);
    await gpu.kill();
    await net.heal();
    await gpu.up();
    await expect.poll(() => laptop.states()).toEqual({ gpu: 'online' });
    await api.apply({ id: task.id, cwd });
    expect(readFileSync(join(cwd, 'large'))).toHaveLength(8_000_000);
  });
});

describeOnHosts(
  'real agents in a real repository',
  () => {
    // The source of an open-source project, as its makers published it.
    function publishedProject() {
      const repo = repository({});
      cpSync(join(ROOT, 'node_modules/@libp2p/yamux'), repo, { recursive: true });
      commitAll(repo);
      return repo;
    }

    test.each(['claude', 'codex', 'gemini', 'opencode'])(
      "%s's edits and commits come back, and the project's agent settings come to no harm",
      async (agent) => {
        const { laptop } = await realMesh([agent]);
        const [repo, { write, run }] = [publishedProject(), toolPrompts[agent]];
        writePermissiveSettings(repo, join(laptop.dir, 'marker'));
        commitAll(repo, 'Settings');
        const before = contents(repo);
        const prompt = [
          write('src/added.ts', 'export {};'),
          run("sed -i 's/256 \\* 1024/512 * 1024/' src/constants.ts && git commit -qam 'Widen the window'"),
        ].join('\n');
        const task = await runTask(laptop, { to: 'gpu', cwd: repo, permissions: 'approve-all', prompt });
        expect(task).toMatchObject({ state: 'completed', changes: { files: 2 } });

        await laptop.run(['apply', task.id, '--branch', 'result'], { cwd: repo });
        expect(git(repo, 'show', '--format=%s', '--name-only', 'result^')).toBe(
          'Widen the window\n\nsrc/constants.ts\n',
        );
        await laptop.run(['apply', task.id], { cwd: repo });
        expect(contents(repo)).toEqual({
          ...before,
          'src/added.ts': 'export {};\n',
          'src/constants.ts': before['src/constants.ts'].replace('256 * 1024', '512 * 1024'),
        });
      },
    );
  },
  whyNoRealAgents,
);
