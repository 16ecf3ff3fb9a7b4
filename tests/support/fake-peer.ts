import type { Duplex } from 'node:stream';
import { LineChannel } from '../../src/acp/channel.ts';
import { PROTOCOL } from '../../src/mesh/greeting.ts';
import { identityOf, newKey } from '../../src/mesh/identity.ts';
import { decodeToken } from '../../src/mesh/invites.ts';
import { TICK_MS } from '../../src/mesh/link.ts';
import { Transport, type Wire } from '../../src/mesh/transport.ts';
import { onStop, type TestNode } from './nodes.ts';
import { Probe } from './probe.ts';

const AGENT = { name: 'a', tags: [], slots: 99, running: 0, queued: 0, health: 'healthy', ready: true, successRate: 1 };

const probeOn = (stream: Duplex) => new Probe(new LineChannel(stream, stream));

/** The key and the transport of a node, with a test in place of the rest. It listens on loopback only. */
export async function fakePeer(name: string, dialled: (probe: Probe) => void = () => {}) {
  const identity = identityOf(newKey());
  const transport = await Transport.start({
    identity,
    host: '127.0.0.1',
    port: 0,
    relay: false,
    // Whoever dials it is under test, and not a stranger to be limited.
    linked: () => ({}) as Wire,
    onBytes() {},
    onStream: (kind, stream) => (kind === 'rpc' ? dialled(probeOn(stream)) : stream.destroy()),
  });
  onStop(() => transport.stop());

  async function dial(node: TestNode): Promise<Wire> {
    const { wire } = await transport.dial([node.address], node.id);
    wire.claim();
    return wire;
  }

  /** One call on a connection of its own, which is all that a stranger gets. */
  async function knock(node: TestNode, method: string, params: unknown) {
    const wire = await dial(node);
    return probeOn(await wire.open('rpc'))
      .ask(method, params)
      .finally(wire.close);
  }

  const greeting = (records: unknown[]) => {
    const card = { name, version: '0', agents: [AGENT] };
    return { protocol: PROTOCOL, name, peer: { records, book: {}, run: 'run', port: transport.port, card } };
  };

  async function link(node: TestNode, records: unknown[]) {
    const wire = await dial(node);
    const stream = await wire.open('rpc');
    const heartbeat = setInterval(() => stream.write('\n'), TICK_MS / 2);
    onStop(() => clearInterval(heartbeat));
    const probe = probeOn(stream);
    const { result } = await probe.ask('_acpmesh/hello', greeting(records));
    if (!result?.peer) throw new Error(`${node.name} did not link to ${name}`);
    return { wire, probe, records };
  }

  async function join(node: TestNode, role: 'member' | 'worker') {
    const { secret } = decodeToken((await (await node.api()).invite({ role })).token);
    const { result } = await knock(node, '_acpmesh/join', { protocol: PROTOCOL, name, secret });
    return link(node, result.records);
  }

  return { identity, address: `127.0.0.1:${transport.port}`, dial, knock, greeting, link, join, probeOn };
}
