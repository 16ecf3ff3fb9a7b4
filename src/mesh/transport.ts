import '../base/polyfill.ts';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection, Libp2p, MultiaddrConnection, PeerId } from '@libp2p/interface';
import { noise } from '@libp2p/noise';
import { tcp } from '@libp2p/tcp';
import { yamux } from '@libp2p/yamux';
import { multiaddr } from '@multiformats/multiaddr';
import { createLibp2p } from 'libp2p';
import { MeshError, systemReason } from '../base/errors.ts';
import { MIB } from '../base/limits.ts';
import { formatAddress, toMultiaddr } from './addresses.ts';
import type { Identity } from './identity.ts';
import { toDuplex } from './stream-duplex.ts';

/** The version is in the greeting, not here, so that a mismatch can be explained. */
const PROTOCOLS = { rpc: '/acpmesh/rpc', data: '/acpmesh/data' };
export type StreamKind = keyof typeof PROTOCOLS;

const DIAL_MS = 4000;
const STAGGER_MS = 100;
const UNCLAIMED_MS = 10_000;
const STREAM_LIMITS = { maxInboundStreams: 512, maxOutboundStreams: 512 };

/** An encrypted connection to a node whose key has been proved. */
export interface Wire {
  readonly peerId: string;
  /** The other end's IP address, unless the connection is relayed. */
  readonly host?: string;
  open(kind: StreamKind): Promise<Duplex>;
  /** A connection that nobody claims is closed after a few seconds. */
  claim(): void;
  close(): void;
}

interface TransportOptions {
  identity: Identity;
  host: string;
  port: number;
  onStream(kind: StreamKind, stream: Duplex, wire: Wire): void;
  /** Called for every packet, so that a slow transfer counts as a sign of life. */
  onBytes(peerId: string): void;
}

/** Everything that knows of libp2p. */
export class Transport {
  readonly #libp2p: Libp2p;
  readonly #wires = new WeakMap<Connection, Wire>();

  private constructor(libp2p: Libp2p) {
    this.#libp2p = libp2p;
  }

  static async start({ identity, host, port, onStream, onBytes }: TransportOptions): Promise<Transport> {
    const tap = (peer: PeerId, connection: MultiaddrConnection) => {
      const id = peer.toString();
      connection.addEventListener('message', () => onBytes(id));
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
      connectionGater: { denyInboundEncryptedConnection: tap, denyOutboundEncryptedConnection: tap },
    });
    const transport = new Transport(libp2p);
    libp2p.addEventListener('connection:open', ({ detail }) => transport.#wire(detail));
    for (const kind of ['rpc', 'data'] as const) {
      await libp2p.handle(
        PROTOCOLS[kind],
        (stream, connection) => onStream(kind, toDuplex(stream), transport.#wire(connection)),
        STREAM_LIMITS,
      );
    }
    await libp2p.start();
    return transport;
  }

  get port(): number {
    return Number(/\/tcp\/(\d+)/.exec(this.#libp2p.getMultiaddrs().join())?.[1]);
  }

  /** Tries all addresses nearly at once, where libp2p would wait out each dead one in turn. */
  async dial(addresses: string[], expected?: string): Promise<{ wire: Wire; address: string }> {
    const attempts = addresses.map(() => new AbortController());
    const timer = setTimeout(
      () => attempts.forEach((attempt) => void attempt.abort(new Error('no answer'))),
      DIAL_MS + addresses.length * STAGGER_MS,
    );
    let won = false;
    const tries = addresses.map(async (address, i) => {
      const signal = attempts[i]?.signal;
      if (i > 0) await sleep(i * STAGGER_MS, undefined, { signal });
      const wire = this.#wire(await this.#libp2p.dial(multiaddr(toMultiaddr(address)), { signal, force: true }));
      if (won || (expected !== undefined && wire.peerId !== expected)) {
        wire.close();
        throw new Error('another node answered');
      }
      won = true;
      attempts.forEach((attempt, other) => void (other !== i && attempt.abort()));
      return { wire, address };
    });
    try {
      return await Promise.any(tries);
    } catch (error) {
      const reasons = (error as AggregateError).errors.map((reason, i) => `${addresses[i]}: ${systemReason(reason)}`);
      throw new MeshError('unavailable', reasons.join('; ') || 'no address is known');
    } finally {
      clearTimeout(timer);
    }
  }

  async stop(): Promise<void> {
    await this.#libp2p.stop();
  }

  #wire(connection: Connection): Wire {
    let wire = this.#wires.get(connection);
    if (wire) return wire;
    const close = () => connection.abort(new Error('The link was closed'));
    const unclaimed = setTimeout(close, UNCLAIMED_MS).unref();
    wire = {
      peerId: connection.remotePeer.toString(),
      host: connection.direct ? /^\/ip[46]\/([^/]+)/.exec(connection.remoteAddr.toString())?.[1] : undefined,
      open: async (kind) => toDuplex(await connection.newStream(PROTOCOLS[kind], STREAM_LIMITS)),
      claim: () => clearTimeout(unclaimed),
      close,
    };
    this.#wires.set(connection, wire);
    return wire;
  }
}
