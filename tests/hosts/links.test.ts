import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sdkClient, transports } from '../support/acp-client.ts';
import { counted, eventsOf, linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { scratch, startNode } from '../support/nodes.ts';

async function twoHosts() {
  const net = await hosts(2);
  const [laptop, gpu] = await Promise.all([
    startNode('laptop', {}, { host: net.host(1) }),
    startNode('gpu', { agents: { a: testAgent() } }, { host: net.host(2) }),
  ]);
  await gpu.join(laptop);
  return { net, laptop, gpu, cut: () => net.cut(net.host(1), net.host(2)) };
}

describeOnHosts('links between hosts', () => {
  test('across a cut, a turn runs once and its chunks arrive with no gap or repeat', async () => {
    const { net, laptop, gpu, cut } = await twoHosts();
    const runs = join(scratch(), 'runs');
    const command = laptop.spawn(['delegate', '--to', 'gpu', steps({ mark: runs }, { count: { to: 400, pause: 20 } })]);
    await expect.poll(() => command.stdout).toContain('10;');
    await cut();
    await expect
      .poll(() => Promise.all([laptop.states(), gpu.states()]), { timeout: 6000 })
      .toEqual([{ gpu: 'offline' }, { laptop: 'offline' }]);
    expect(await laptop.json('tasks')).toMatchObject([{ state: 'unreachable' }]);
    await net.heal();
    expect(await command.done).toMatchObject({ code: 0, stdout: `${counted(400)}\n` });
    expect(linesOf(runs)).toHaveLength(1);
  });

  test('a permission request whose answer was lost in a cut is asked again', async () => {
    const { net, laptop, cut } = await twoHosts();
    let asked = 0;
    const client = await sdkClient(transports.stdio(laptop, { to: 'gpu' }), async () => {
      if (++asked === 1) await cut();
      return { outcome: 'selected', optionId: 'id-allow_once' };
    });
    const { sessionId } = await client.agent.request('session/new', { cwd: laptop.cwd, mcpServers: [] });
    const turn = client.prompt(sessionId, steps({ ask: {} }));
    await expect.poll(() => asked).toBe(1);
    await expect.poll(shown(laptop, sessionId)).toMatchObject({ state: 'unreachable' });
    await net.heal();
    expect(await turn).toEqual({ stopReason: 'end_turn' });
    expect([asked, client.text()]).toEqual([2, '[id-allow_once]']);
  });

  test('a link stays up through a transfer that takes longer than the heartbeat limit', async () => {
    const { net, laptop } = await twoHosts();
    await net.host(2).exec('tc qdisc add dev eth0 root tbf rate 100kbit burst 4k latency 400ms'.split(' '));
    const { id, text } = await runTask(laptop, { to: 'gpu', prompt: steps({ big: 150_000 }) });
    expect(text).toHaveLength(150_000);
    expect((await eventsOf(laptop, id)).filter(({ type }) => type === 'link')).toEqual([]);
  });
});
