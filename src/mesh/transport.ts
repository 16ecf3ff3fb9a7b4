import '../base/polyfill.ts';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, Libp2p, MultiaddrConnection, PeerId } from '@libp2p/interface';
import { noise } from '@libp2p/noise';
import { tcp } from '@libp2p/tcp';
import { yamux } from '@libp2p/yamux';
import { multiaddr } from '@multiformats/multiaddr';
import { createLibp2p } from 'libp2p';
import { abortable, ignore } from '../base/async.ts';
import { MeshError, systemReason } from '../base/errors.ts';
import { MIB } from '../base/limits.ts';
import { formatAddress, toMultiaddr } from './addresses.ts';
import type { Circuits, Components } from './circuit.ts';
import type { Identity } from './identity.ts';
import { toDuplex } from './stream-duplex.ts';

/** The version is in the greeting, not here, so that a mismatch can be explained. */
const PROTOCOLS = { rpc: '/acpmesh/rpc', data: '/acpmesh/data' };
export type StreamKind = keyof typeof PROTOCOLS;

const DIAL_MS = 4000;
const STAGGER_MS = 100;
const DETOUR_MS = 500;
const UNCLAIMED_MS = 10_000;
const STRANGERS_BYTES = 64 * MIB;
const STREAM_LIMITS = { maxInboundStreams: 512, maxOutboundStreams: 512 };

/** An encrypted connection to a node whose key has been proved. */
export interface Wire {
  readonly peerId: string;
  /** The other end's IP address, unless the connection is relayed. */
  readonly host?: string;
  /** Set unless the connection is direct. Only the end that opened a tunnel knows of it. */
  readonly via?: Detour['via'];
  open(kind: StreamKind): Promise<Duplex>;
  /** A connection that nobody claims is closed after a few seconds. */
  claim(): void;
  close(): void;
}

/** A way to a node that no address reaches. A tunnel's `open` resolves with its near end. */
export type Detour = { via: 'relay'; relay: string } | { via: 'tunnel'; open(): Promise<string> };

interface Way {
  label: string;
  via?: Detour['via'];
  connect(signal: AbortSignal): Promise<Connection>;
}

type Node = Libp2p<{ inner: { components: Components } }>;

interface TransportOptions {
  identity: Identity;
  host: string;
  port: number;
  /** Whether this node carries the links of others. */
  relay: boolean;
  /** The wire of the live link to a node. Only such nodes may use a relay, or be one. */
  linked(id: string): Wire | undefined;
  onStream(kind: StreamKind, stream: Duplex, wire: Wire): void;
  /** Called for every packet, so that a slow transfer counts as a sign of life. */
  onBytes(peerId: string): void;
}

/** The libp2p node. */
export class Transport {
  readonly #libp2p: Node;
  readonly #options: TransportOptions;
  readonly #wires = new WeakMap<Connection, Wire>();
  readonly #connections = new WeakMap<Wire, Connection>();
  #circuits?: Promise<Circuits>;

  private constructor(libp2p: Node, options: TransportOptions) {
    this.#libp2p = libp2p;
    this.#options = options;
  }

  static async start(options: TransportOptions): Promise<Transport> {
    const { identity, host, port, onStream, onBytes } = options;
    const anyStranger = (...peers: PeerId[]) => peers.some((peer) => !options.linked(peer.toString()));
    // Each stream of each connection holds what it is sent, so strangers share one allowance.
    const strangers = new Map<MultiaddrConnection, number>();
    const charge = (connection: MultiaddrConnection, bytes: number) => {
      strangers.set(connection, (strangers.get(connection) ?? 0) + bytes);
      if ([...strangers.values()].reduce((sum, sent) => sum + sent) <= STRANGERS_BYTES) return;
      const [greediest] = [...strangers].reduce((most, one) => (one[1] > most[1] ? one : most));
      greediest.abort(new Error('Unpaired nodes have sent too much'));
    };
    const tap = (peer: PeerId, connection: MultiaddrConnection) => {
      const id = peer.toString();
      connection.addEventListener('close', () => strangers.delete(connection));
      connection.addEventListener('message', ({ data }) => {
        onBytes(id);
        if (options.linked(id)) strangers.delete(connection);
        else if (connection.status === 'open') charge(connection, data.byteLength);
      });
      // Noise hands over a frame's length and body apart, which would be two packets.
      const send = connection.send.bind(connection);
      connection.send = (data) => send(data.subarray());
      return false;
    };
    const libp2p = await createLibp2p({
      start: false,
      privateKey: identity.key,
      addresses: { listen: [toMultiaddr(formatAddress(host, port))] },
      transports: [tcp()],
      connectionEncrypters: [noise()],
      streamMuxers: [
        yamux({
          enableKeepAlive: false,
          streamOptions: {
            initialStreamWindowSize: 2 * MIB,
            maxStreamWindowSize: 2 * MIB,
            maxReadBufferLength: 8 * MIB,
          },
        }),
      ],
      connectionMonitor: { enabled: false },
      connectionManager: {
        maxConnections: 4000,
        maxIncomingPendingConnections: 256,
        inboundConnectionThreshold: 200,
        maxParallelDials: 256,
        maxDialQueueLength: 4000,
      },
      connectionGater: {
        denyInboundEncryptedConnection: tap,
        denyOutboundEncryptedConnection: tap,
        denyInboundRelayReservation: anyStranger,
        denyOutboundRelayedConnection: anyStranger,
        denyInboundRelayedConnection: (relay) => anyStranger(relay),
      },
      services: { inner: (components: Components) => ({ components }) },
    });
    const transport = new Transport(libp2p, options);
    libp2p.addEventListener('connection:open', ({ detail }) => transport.#wire(detail));
    for (const kind of ['rpc', 'data'] as const) {
      await libp2p.handle(
        PROTOCOLS[kind],
        (stream, connection) => onStream(kind, toDuplex(stream), transport.#wire(connection)),
        STREAM_LIMITS,
      );
    }
    await libp2p.start();
    if (options.relay) await transport.#loadCircuits();
    return transport;
  }

  get port(): number {
    return Number(/\/tcp\/(\d+)/.exec(this.#libp2p.getMultiaddrs().join())?.[1]);
  }

  /** Tries all addresses nearly at once, where libp2p would wait out each dead one in turn, and then the detours. */
  async dial(addresses: string[], expected?: string, detours: Detour[] = []): Promise<{ wire: Wire; address: string }> {
    const ways: Way[] = [
      ...addresses.map((address) => ({ label: address, connect: this.#connect.bind(this, address) })),
      ...detours.map((detour) => this.#detour(detour, expected ?? '')),
    ];
    const delayOf = (i: number) => i * STAGGER_MS + (addresses.length > 0 && i >= addresses.length ? DETOUR_MS : 0);
    const attempts = ways.map((way) => ({ ...way, ender: new AbortController() }));
    const timer = setTimeout(
      () => attempts.forEach(({ ender }) => void ender.abort(new Error('no answer'))),
      DIAL_MS + delayOf(ways.length - 1),
    );
    let won = false;
    const tries = attempts.map(async ({ label, via, connect, ender }, i) => {
      if (i > 0) await sleep(delayOf(i), undefined, { signal: ender.signal });
      const wire = this.#wire(await connect(ender.signal));
      if (won || (expected !== undefined && wire.peerId !== expected)) {
        wire.close();
        throw new Error('another node answered');
      }
      won = true;
      for (const other of attempts) if (other.ender !== ender) other.ender.abort();
      return { wire: Object.assign(wire, { via }), address: label };
    });
    try {
      return await Promise.any(tries);
    } catch (error) {
      const reasons = (error as AggregateError).errors.map((why, i) => `${ways[i]?.label}: ${systemReason(why)}`);
      throw new MeshError('unavailable', reasons.join('; ') || 'no address is known');
    } finally {
      clearTimeout(timer);
    }
  }

  /** Lets other nodes reach this one through a relay that it has a link to. */
  async reserve(relay: string): Promise<void> {
    const connection = this.#linked(relay);
    if (connection) await (await this.#loadCircuits()).reserve(connection);
  }

  async stop(): Promise<void> {
    await this.#circuits?.then((circuits) => circuits.stop(), ignore);
    await this.#libp2p.stop();
  }

  #connect(address: string, signal: AbortSignal): Promise<Connection> {
    return this.#libp2p.dial(multiaddr(toMultiaddr(address)), { signal, force: true });
  }

  #detour(detour: Detour, id: string): Way {
    const connect = async (signal: AbortSignal) =>
      detour.via === 'tunnel'
        ? this.#connect(await abortable(detour.open(), signal), signal)
        : (await this.#loadCircuits()).dial(detour.relay, id, signal);
    return { label: detour.via, via: detour.via, connect };
  }

  #linked(id: string): Connection | undefined {
    const wire = this.#options.linked(id);
    return wire && wire.via !== 'relay' ? this.#connections.get(wire) : undefined;
  }

  /** Most meshes have no relay, and never load this. */
  #loadCircuits(): Promise<Circuits> {
    this.#circuits ??= import('./circuit.ts').then(({ startCircuits }) =>
      startCircuits(this.#libp2p.services.inner.components, (id) => this.#linked(id), this.#options.relay),
    );
    return this.#circuits;
  }

  #wire(connection: Connection): Wire {
    let wire = this.#wires.get(connection);
    if (wire) return wire;
    const close = () => connection.abort(new Error('The link was closed'));
    const unclaimed = setTimeout(close, UNCLAIMED_MS).unref();
    wire = {
      peerId: connection.remotePeer.toString(),
      host: connection.direct ? /^\/ip[46]\/([^/]+)/.exec(connection.remoteAddr.toString())?.[1] : undefined,
      via: connection.direct ? undefined : 'relay',
      open: async (kind) => toDuplex(await connection.newStream(PROTOCOLS[kind], STREAM_LIMITS)),
      claim: () => clearTimeout(unclaimed),
      close,
    };
    this.#wires.set(connection, wire);
    this.#connections.set(wire, connection);
    return wire;
  }
}
