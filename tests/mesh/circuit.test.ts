import { createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { identityOf, newKey } from '../../src/mesh/identity.ts';
import { Transport } from '../../src/mesh/transport.ts';
import { onStop } from '../support/nodes.ts';

/** A transport that echoes data streams. `links` stands for the greetings that it has accepted. */
async function start(relay = false) {
  const identity = identityOf(newKey());
  const links = new Map();
  const callers = new Map();
  const transport = await Transport.start({
    identity,
    relay,
    host: '127.0.0.1',
    port: 0,
    linked: (id) => links.get(id),
    onBytes() {},
    onStream(_, stream, wire) {
      wire.claim();
      callers.set(wire.peerId, wire);
      stream.pipe(stream);
    },
  });
  onStop(() => transport.stop());
  return { id: identity.id, transport, links, callers };
}

async function link(node, hub, { belongs = true } = {}) {
  const { wire } = await node.transport.dial([`127.0.0.1:${hub.transport.port}`], hub.id);
  wire.claim();
  node.links.set(hub.id, wire);
  await buffer((await wire.open('rpc')).end('hello'));
  if (belongs) hub.links.set(node.id, hub.callers.get(node.id));
}

const through = (hub, from, to) => from.transport.dial([], to.id, [{ via: 'relay', relay: hub.id }]);
const digest = (bytes) => createHash('sha256').update(bytes).digest('hex');

test('data streams flow both ways through a relay, far past its default limit', async () => {
  const [hub, a, b] = await Promise.all([start(true), start(), start()]);
  for (const node of [a, b]) await link(node, hub);
  await b.transport.reserve(hub.id);
  const { wire } = await through(hub, a, b);
  wire.claim();
  expect(wire).toMatchObject({ peerId: b.id, via: 'relay', host: undefined });
  // Strangers may send only so much.
  a.links.set(b.id, wire);
  await buffer((await wire.open('rpc')).end('hello'));
  b.links.set(a.id, b.callers.get(a.id));
  const bytes = randomBytes(24 << 20);
  const echo = async (end) => digest(await buffer((await end.open('data')).end(bytes)));
  expect(await Promise.all([echo(wire), echo(wire)])).toEqual([digest(bytes), digest(bytes)]);
  expect(await echo(b.callers.get(a.id))).toBe(digest(bytes));
});

test('a node that does not belong can neither call nor be called through a relay', async () => {
  const [hub, member, stranger] = await Promise.all([start(true), start(), start()]);
  await link(member, hub);
  await link(stranger, hub, { belongs: false });
  await member.transport.reserve(hub.id);
  await expect(stranger.transport.reserve(hub.id)).rejects.toThrow('PERMISSION_DENIED');
  await expect(through(hub, stranger, member)).rejects.toThrow('PERMISSION_DENIED');
});
