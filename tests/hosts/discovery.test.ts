import { expect, test } from 'vitest';
import { runTask, testAgent } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { startNode } from '../support/nodes.ts';

const agents = { a: testAgent() };
const ip = (host, command) => host.exec(['ip', ...command.split(' ')]);

describeOnHosts('discovery by mDNS', () => {
  test('three hosts see each other within 2 s, pair, and notice a goodbye', async () => {
    const net = await hosts(3);
    const [a, b, c] = await Promise.all(net.hosts.map((host, i) => startNode('abc'[i], { agents }, { host })));
    const everyone = () => Promise.all([a, b, c].map((node) => node.states()));
    const all = (state) => [
      { b: state, c: state },
      { a: state, c: state },
      { a: state, b: state },
    ];
    await expect.poll(everyone, { timeout: 2000 }).toEqual(all('unpaired'));
    await c.run(['down']);
    await expect.poll(() => a.states()).toEqual({ b: 'unpaired' });
    await c.up();
    await b.join(a);
    await c.join(b);
    await expect.poll(everyone).toEqual(all('online'));
  });

  test('nodes are listed once by key, whatever their names, and an ambiguous name is refused with both ids', async () => {
    const net = await hosts(4);
    const long = 'é'.repeat(100);
    const [laptop, ...others] = await Promise.all(
      ['laptop', 'twin', 'twin', long].map((name, i) => startNode(name, { agents }, { host: net.hosts[i] })),
    );
    await expect
      .poll(async () => (await laptop.json('peers')).map(({ name }) => name).sort())
      .toEqual(['twin', 'twin', long]);
    for (const node of others) await node.join(laptop);
    const { error } = await laptop.json('delegate', '--to', 'twin', 'hi');
    for (const { id } of others.slice(0, 2)) expect(error.message).toContain(id);
    for (const to of [others[1].id, long])
      expect(await runTask(laptop, { to, prompt: 'hi' })).toMatchObject({ text: 'hi' });
  });

  test('killed nodes that both return at other addresses find each other again', async () => {
    const net = await hosts(2);
    const nodes = await Promise.all(net.hosts.map((host, i) => startNode('ab'[i], { agents }, { host })));
    await nodes[1].join(nodes[0]);
    for (const [i, host] of net.hosts.entries()) {
      await nodes[i].kill();
      await ip(host, `addr del ${host.ip}/24 dev eth0`);
      await ip(host, `addr add 10.77.0.${101 + i}/24 dev eth0`);
    }
    for (const node of nodes) await node.up();
    await expect
      .poll(() => nodes[0].json('peers'))
      .toMatchObject([{ name: 'b', state: 'online', address: '10.77.0.102:7420' }]);
  });

  test('with no route, or an interface that goes away, there is one warning, other links last, and discovery recovers', async () => {
    const net = await hosts(2);
    const [near, far] = net.hosts;
    await ip(near, 'route del default');
    const a = await startNode('a', {}, { host: near });
    const beside = await startNode(
      'beside',
      { agents, listen: { host: '127.0.0.1', port: 0 }, http: { port: 0 }, mdns: false },
      { host: near },
    );
    await a.join(beside);
    const warnings = async () => (await a.json('logs')).filter(({ level }) => level >= 40);
    await ip(near, 'link set eth0 down');
    await expect.poll(warnings).toHaveLength(1);
    await startNode('b', {}, { host: far });
    expect(await runTask(a, { to: 'beside', prompt: 'hi' })).toMatchObject({ text: 'hi' });
    await ip(near, 'link set eth0 up');
    await expect.poll(() => a.states()).toEqual({ beside: 'online', b: 'unpaired' });
    expect(await warnings()).toHaveLength(1);
  });

  test('a host is found on each of its interfaces', async () => {
    const net = await hosts(2);
    const [near, far] = net.hosts;
    await ip(near, 'link add side0 type veth peer name side1');
    for (const command of [
      'addr add 10.78.0.1/24 dev side0',
      'link set side0 up',
      'link set side1 up',
      'route replace default dev side0',
    ])
      await ip(near, command);
    await startNode('a', {}, { host: near });
    const b = await startNode('b', {}, { host: far });
    await expect.poll(() => b.json('peers')).toMatchObject([{ name: 'a', address: `${near.ip}:7420` }]);
  });

  test('dead addresses ahead of the working one do not hold up a join', async () => {
    const net = await hosts(2);
    const [a, b] = await Promise.all(net.hosts.map((host, i) => startNode('ab'[i], { mdns: false }, { host })));
    // Waiting each out in turn would take longer than a dial is given.
    const { token } = await (await a.api()).invite({
      addresses: [201, 202, 203, 204].map((last) => `10.77.0.${last}:7420`),
    });
    expect(await b.json('join', token)).toMatchObject({ peers: [{ state: 'online', address: a.address }] });
  });
});
