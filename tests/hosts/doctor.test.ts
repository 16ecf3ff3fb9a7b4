import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf } from '../support/agents.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { scratch, startNode } from '../support/nodes.ts';
import { modelOn, realAgent, whyNoRealAgents } from '../support/real-mesh.ts';

const multicastOf = (node) => async () =>
  (await node.json('doctor', '--local')).checks.find(({ check }) => check === 'multicast');

describeOnHosts('doctor on a network', () => {
  test('tells working multicast from silence and from a firewall, and follows "mdns" as it changes', async () => {
    const net = await hosts(2);
    const [a, b] = await Promise.all([1, 2].map((n) => startNode(`n${n}`, {}, { host: net.host(n) })));
    await expect.poll(multicastOf(a)).toMatchObject({ status: 'ok', message: 'mDNS finds 1 other node' });
    b.configure({ mdns: false });
    await b.run(['reload']);
    expect(await multicastOf(a)()).toMatchObject({ status: 'unverified' });
    const rules =
      'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; add rule ip wall in udp dport 5353 drop';
    await net.host(1).exec(['nft', rules]);
    expect(await multicastOf(a)()).toMatchObject({ status: 'failed', remedy: expect.stringContaining('5353') });
  });
});

describeOnHosts(
  'doctor with real agents',
  () => {
    test('starts each without asking its model, and finds those that are logged out', async () => {
      const host = (await hosts(1)).host(1);
      const requests = join(scratch(), 'requests');
      const url = await modelOn(host, requests);
      const presets = ['claude', 'codex', 'gemini', 'opencode'];
      const agents = Object.fromEntries(
        presets.flatMap((preset) => {
          const agent = realAgent(preset, url);
          return [
            [preset, agent],
            [`${preset}-out`, { preset, env: { PATH: agent.env.PATH, HOME: scratch() } }],
          ];
        }),
      );
      const node = await startNode('gpu', { agents }, { host });
      const { checks } = await node.json('doctor');
      const logins = checks.filter(({ check }) => check === 'login').map(({ agent, status }) => `${agent} ${status}`);
      expect(logins).toEqual(presets.flatMap((preset) => [`${preset} unverified`, `${preset}-out failed`]));
      expect(linesOf(requests)).toEqual([]);
    });
  },
  whyNoRealAgents,
);
