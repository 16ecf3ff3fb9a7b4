import { expect, test } from 'vitest';
import { counted, runTask, steps, testAgent } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { startNode } from '../support/nodes.ts';

/** A laptop and a worker that are cut off from each other, and a hub that both can reach. */
async function apart({ relay = true, hubRole = 'member' } = {}) {
  const net = await hosts(3);
  const [laptop, hub, gpu] = await Promise.all([
    startNode('laptop', {}, { host: net.host(1) }),
    startNode('hub', { relay }, { host: net.host(2) }),
    startNode('gpu', { agents: { a: testAgent() } }, { host: net.host(3) }),
  ]);
  await gpu.join(laptop, 'worker');
  await hub.join(laptop, hubRole);
  const link = async () => (await (await laptop.api()).peers()).peers.find(({ name }) => name === 'gpu');
  return { net, laptop, hub, gpu, link, cut: () => net.cut(net.host(1), net.host(3)) };
}

describeOnHosts('a relay', () => {
  test.each(['member', 'worker'])('that is a %s carries a turn across a cut, until it heals', async (hubRole) => {
    const { net, laptop, link, cut } = await apart({ hubRole });
    const command = laptop.spawn(['delegate', '--to', 'gpu', steps({ count: { to: 300, pause: 20 } })]);
    await expect.poll(() => command.stdout).toContain('10;');
    await cut();
    expect(await command.done).toMatchObject({ code: 0, stdout: `${counted(300)}\n` });
    expect(await link()).toMatchObject({ state: 'online', via: 'relay' });
    expect((await laptop.run(['peers'])).stdout).toMatch(/gpu +online +worker +by relay/);
    expect((await runTask(laptop, { to: 'gpu', prompt: steps({ big: 20_000_000 }) })).text).toHaveLength(20_000_000);

    await net.heal();
    await expect.poll(async () => (await link()).via).toBeUndefined();
    expect(await runTask(laptop, { to: 'gpu', prompt: 'direct' })).toMatchObject({ text: 'direct' });
  });

  test('is used again after it, or either end, restarts', async () => {
    const { laptop, hub, gpu, link, cut } = await apart();
    await cut();
    for (const node of [hub, gpu, laptop]) {
      await expect.poll(link).toMatchObject({ state: 'online', via: 'relay' });
      await node.kill();
      if (node !== laptop) await expect.poll(link).toMatchObject({ state: 'offline' });
      await node.up();
    }
    await expect.poll(link).toMatchObject({ state: 'online', via: 'relay' });
  });

  test('stops carrying the links of a node that it has removed', async () => {
    const { hub, gpu, link, cut } = await apart();
    await cut();
    await expect.poll(link).toMatchObject({ state: 'online', via: 'relay' });
    await hub.run(['peers', 'remove', 'laptop']);
    await expect.poll(() => gpu.states()).toEqual(expect.not.objectContaining({ laptop: 'online' }));
  });

  test('is no node that has not offered', async () => {
    const { link, cut } = await apart({ relay: false });
    await cut();
    await expect.poll(link).toMatchObject({ state: 'offline', problem: '10.77.0.3:7420: no answer' });
  });
});
