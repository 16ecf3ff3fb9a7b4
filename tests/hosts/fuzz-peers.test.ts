import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import packet from 'dns-packet';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { within } from '../../src/base/async.ts';
import { Card } from '../../src/mesh/card.ts';
import { Greeting, JoinRequest, News } from '../../src/mesh/greeting.ts';
import { identityOf, newKey } from '../../src/mesh/identity.ts';
import { signRecord } from '../../src/mesh/records.ts';
import { operations } from '../../src/node/operations.ts';
import { Id } from '../../src/tasks/task.ts';
import { Included } from '../../src/workspace/included.ts';
import { Oid, Tree } from '../../src/workspace/tree.ts';
import { fakePeer } from '../support/fake-peer.ts';
import { junk, mangled, some } from '../support/fuzz/inputs.ts';
import { faultIn, faultsOf, sealedNode } from '../support/fuzz/sealed-node.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { scratch } from '../support/nodes.ts';
import { ownerProbes, refusalOf } from '../support/probe.ts';
import { expectUnharmed } from '../support/survival.ts';

/** Written out, so that the table cannot give a role more unnoticed. */
const MAY_CALL = {
  worker: (name: string) => ['host/changed', 'host/clock'].includes(name),
  member: (name: string) => name.startsWith('host/'),
};

const Transfer = z.union([
  z.object({ op: z.literal('push'), task: Id, tree: Tree, included: Included }),
  z.object({ op: z.literal('pull'), task: Id, wants: z.array(Oid), have: Oid.optional() }),
]);

/** All that a caller with no rights must leave as it is. */
async function stateOf(node) {
  const api = await node.api();
  const [{ peers }, { tasks }, { entries }] = await Promise.all([api.peers(), api.tasks(), api.audit()]);
  return { roles: peers.map(({ id, role }) => [id, role]), tasks, entries };
}

/** What the node says on a data stream that is sent a request and a broken pack. */
async function transfer(wire, request) {
  const stream = await wire.open('data');
  stream.end(`${JSON.stringify(request)}\nPACK\0\0\0\x02broken`);
  let said = '';
  await new Promise((done) => stream.on('data', (chunk) => (said += chunk)).once('close', done));
  return said;
}

/** Genuine records that `signer` has no right to make, and those that it has, with another signer's name. */
function selfServing(signer, mesh: string) {
  const statements = [
    { type: 'admit', node: signer.id, name: 'raised', role: 'member' },
    { type: 'admit', node: identityOf(newKey()).id, name: 'friend', role: 'member' },
    { type: 'remove', node: mesh, known: [] },
  ];
  const signed = [mesh, signer.id].flatMap((of) => statements.map((one) => signRecord(signer, of, one, 0)));
  return fc.shuffledSubarray([...signed, ...signed.map((record) => ({ ...record, by: mesh }))]);
}

describeOnHosts('bad input from other nodes', () => {
  test('a stranger can call nothing, learns only the name, and cannot talk its way in', async () => {
    const { node, inputs } = await sealedNode();
    await (await node.api()).invite();
    const before = await stateOf(node);
    const stranger = await fakePeer('stranger');
    const ids = [node.id, stranger.identity.id];
    const hints = { mesh: ids, node: ids, by: ids, 'book key': ids };
    const calls = [
      ...[...operations].map(([name, { input }]) => [`_acpmesh/${name}`, ...inputs(1, input)]),
      ...inputs(60, Greeting, hints).map((input) => ['_acpmesh/hello', input]),
      ...inputs(30, JoinRequest).map((input) => ['_acpmesh/join', input]),
      ...some(20, selfServing(stranger.identity, node.id)).map((made) => ['_acpmesh/hello', stranger.greeting(made)]),
    ];
    for (const [method, params] of calls) {
      const reply = await stranger.knock(node, method, params);
      if (reply.error) expect(refusalOf(reply), method).toMatch(/^(forbidden|usage|bad_invite|version_mismatch)$/);
      else expect([method, reply.result]).toEqual(['_acpmesh/hello', { protocol: 1, name: 'gpu' }]);
    }
    expect(await transfer(await stranger.dial(node), { op: 'pull', task: 'done', wants: [] })).toBe('');
    expect(await stateOf(node)).toEqual(before);
    await expectUnharmed(node);
  });

  test.each(['worker', 'member'])('a %s can call what its role allows and no more, with any input', async (role) => {
    const { node, inputs } = await sealedNode();
    const peer = await fakePeer('peer');
    const { probe, wire } = await peer.join(node, role);
    const before = await stateOf(node);
    for (const [name, { input, output }] of operations) {
      const method = `_acpmesh/${name}`;
      if (MAY_CALL[role](name)) {
        const made = inputs(name === 'host/submit' ? 120 : 20, input);
        expect.soft(await faultsOf(probe, method, made, output)).toEqual([]);
        // Input that was only ever refused would prove little.
        if (name === 'host/submit') expect((await stateOf(node)).tasks.length).toBeGreaterThan(2);
        continue;
      }
      for (const params of inputs(3, input)) {
        probe.send({ method, params });
        expect(refusalOf(await probe.ask(method, params)), name).toBe('forbidden');
      }
    }
    for (const method of ['initialize', 'session/new', '_acpmesh/defaults', '_acpmesh/hello', '_acpmesh/constructor'])
      expect(refusalOf(await probe.ask(method)), method).toBe(-32601);

    for (const request of inputs(40, Transfer)) {
      const said = await transfer(wire, request);
      expect(said).toMatch(role === 'worker' ? /^{"error":{"code":"forbidden"/ : /^{/);
    }

    const ids = [node.id, peer.identity.id];
    const hints = { mesh: ids, node: ids, by: ids, 'book key': ids, 'relays key': ids };
    for (const params of inputs(100, News, hints)) probe.send({ method: '_acpmesh/news', params });
    for (const params of inputs(100, Card)) probe.send({ method: '_acpmesh/card', params });
    for (const line of some(200, mangled(['{"id":1,"method":"_acpmesh/host/clock"}', '{"id":1,"error":null}'])))
      probe.channel.send(String(line));
    if (role === 'worker') {
      for (const records of some(20, selfServing(peer.identity, node.id)))
        probe.send({ method: '_acpmesh/news', params: { records, book: {} } });
    }
    expect(await probe.ask('_acpmesh/host/clock')).toHaveProperty('result.now');

    const after = await stateOf(node);
    expect(after.roles).toEqual(before.roles);
    if (role === 'worker') expect(after).toEqual(before);
    await expectUnharmed(node);
  });

  test("whatever a worker answers, its caller's operations answer or refuse, and its tasks can be read", async () => {
    const { node, inputs } = await sealedNode();
    const { probe: worker } = await (await fakePeer('peer')).join(node, 'worker');
    const hints = { turn: ['first'], id: ['first', 'done', 'theirs'], sessionUpdate: ['agent_message_chunk', 'plan'] };
    const answers = new Map();
    for (const [name, { output }] of operations) {
      if (!name.startsWith('host/')) continue;
      const errors = some(4, junk).map((error) => ({ error }));
      answers.set(`_acpmesh/${name}`, [...inputs(60, output, hints).map((result) => ({ result })), ...errors]);
    }
    worker.answer = (method) => answers.get(method)[worker.heard.length % answers.get(method).length];

    const owner = await ownerProbes.socket(node);
    const tasks = some(30, fc.constant(0)).map((_, i) => ({ id: `task-${i}`, to: 'peer', prompt: 'Go' }));
    const ids = [...tasks.map(({ id }) => ({ id })), ...Array(10).fill({ id: 'theirs' })];
    const everywhere = Array(20).fill({ mesh: true });
    const calls = { delegate: tasks, wait: ids, show: ids, events: ids, diff: ids, tasks: everywhere };
    for (const [name, made] of Object.entries({ ...calls, usage: everywhere, audit: everywhere, requests: everywhere }))
      expect.soft(await faultsOf(owner, `_acpmesh/${name}`, made, operations.get(name).output)).toEqual([]);
    expect(worker.heard.filter(({ method }) => method.endsWith('host/submit')).length).toBeGreaterThan(20);

    await (await node.api()).managePeer({ name: 'peer', action: 'remove' });
    for (const { id } of tasks)
      expect(faultIn(await within(30_000, owner.ask('_acpmesh/wait', { id })))).toBeUndefined();
    await expectUnharmed(node);
  });

  test('no mDNS packet stops discovery, or makes a node more than a stranger', async () => {
    const { node, host } = await sealedNode({ mdns: true });
    const service = '_acpmesh._tcp.local';
    const announce = (id, port, data) => ({
      type: 'response',
      answers: [
        { type: 'SRV', name: `${id}.${service}`, ttl: 120, data: { port, target: 'x.local' } },
        { type: 'TXT', name: `${id}.${service}`, ttl: 120, data },
      ],
    });
    const [other, last] = [newKey(), newKey()].map((key) => identityOf(key).id);
    const entry = fc.uint8Array({ maxLength: 20 }).map((bytes) => Buffer.concat([Buffer.from('name='), bytes]));
    const question = fc.record({
      name: fc.constantFrom(service, `${node.id}.${service}`, `${node.id}.local`, '', '__proto__'),
      type: fc.constantFrom('PTR', 'SRV', 'TXT', 'A', 'ANY', 'UNKNOWN_999'),
    });
    const sound = some(
      150,
      fc.oneof(
        fc.tuple(fc.constantFrom(other, node.id, 'x'), fc.nat(3), fc.array(entry)).map((parts) => announce(...parts)),
        fc.array(question, { maxLength: 3 }).map((questions) => ({ type: 'query', questions })),
      ),
    ).map((one) => packet.encode(one));

    async function send(packets) {
      const file = join(scratch(), 'packets.json');
      writeFileSync(file, JSON.stringify(packets.map((bytes) => bytes.toString('hex'))));
      const sender = `const socket = require('node:dgram').createSocket('udp4'), all = require(process.argv[1]);
        const next = () => all.length ? socket.send(Buffer.from(all.shift(), 'hex'), 5353, '127.0.0.1', () => setTimeout(next, 1)) : socket.close();
        next();`;
      await host.exec([process.execPath, '-e', sender, file]);
      return (await (await node.api()).peers()).peers;
    }
    const seen = await send([...sound, ...some(600, mangled(sound))]);
    expect(seen.filter(({ state, name }) => state !== 'unpaired' || /\p{Cc}/u.test(name))).toEqual([]);
    await expect
      .poll(() => send([packet.encode(announce(last, 1, ['name=last']))]))
      .toContainEqual(expect.objectContaining({ id: last, name: 'last', state: 'unpaired' }));
    await expectUnharmed(node);
  });
});
