import { expect, test } from 'vitest';
import { runTask, shown, steps, testAgent } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { startNode } from '../support/nodes.ts';

describeOnHosts('a task that is found on a peer', () => {
  test('and not copied in time leaves nothing that trips over the next link', async () => {
    const net = await hosts(2);
    const desk = await startNode('desk', {}, { host: net.host(1) });
    const gpu = await startNode('gpu', { agents: { a: testAgent() } }, { host: net.host(2) });
    await gpu.join(desk);
    const { id } = await runTask(gpu, { to: 'gpu', prompt: steps({ big: 500_000 }) });
    await net.host(2).exec('tc qdisc add dev eth0 root tbf rate 100kbit burst 4k latency 400ms'.split(' '));
    await expect(shown(desk, id)()).rejects.toThrow('in time');
    await gpu.kill();
    await net.host(2).exec('tc qdisc del dev eth0 root'.split(' '));
    await gpu.up();
    await expect.poll(() => desk.states()).toEqual({ gpu: 'online' });
    expect((await shown(desk, id)()).text).toHaveLength(500_000);
    expect((await desk.json('logs')).filter(({ level }) => level >= 50)).toEqual([]);
  });
});
