import {
  type CircuitRelayServerComponents,
  type CircuitRelayTransportComponents,
  circuitRelayServer,
  circuitRelayTransport,
} from '@libp2p/circuit-relay-v2';
import { type Connection, type PeerId, start, stop, type Transport } from '@libp2p/interface';
import { multiaddr } from '@multiformats/multiaddr';

export type Components = CircuitRelayServerComponents & CircuitRelayTransportComponents;

const MAX_CIRCUITS = 2500;

type Client = Transport & { reservationStore: { addRelay(relay: PeerId, type: 'configured'): Promise<unknown> } };

/**
 * Left alone, the relay library dials relays by itself and takes a peer's oldest connection, which may
 * be dead. This view of the node gives it the connection of each live link, and nothing else.
 */
function confined(components: Components, linked: (id: string) => Connection | undefined): Components {
  const getConnections = (peer: PeerId) => [linked(peer.toString()) ?? []].flat();
  const openConnection = async (peer: PeerId) => getConnections(peer)[0] ?? Promise.reject(new Error('it is offline'));
  return Object.create(components, {
    connectionManager: { value: { getConnections, openConnection } },
    transportManager: { value: { listen: async () => {} } },
    peerStore: { value: { all: async () => [], merge: async () => {} } },
  });
}

export interface Circuits {
  /** Lets other nodes reach this one through the relay, for as long as that connection lasts. */
  reserve(relay: Connection): Promise<unknown>;
  dial(relay: string, id: string, signal: AbortSignal): Promise<Connection>;
  stop(): Promise<void>;
}

/** Adds circuit relay v2 to a running node, with the relay's own side if it is to `serve`. */
export async function startCircuits(
  components: Components,
  linked: (id: string) => Connection | undefined,
  serve: boolean,
): Promise<Circuits> {
  const view = confined(components, linked);
  const client = circuitRelayTransport({ maxInboundStopStreams: MAX_CIRCUITS })(view) as Client;
  // By default a circuit ends after two minutes or 128 KiB.
  const server =
    serve &&
    circuitRelayServer({
      reservations: { applyDefaultLimit: false, maxReservations: MAX_CIRCUITS },
      maxInboundHopStreams: MAX_CIRCUITS,
      maxOutboundStopStreams: MAX_CIRCUITS,
    })(view);
  await start(client, server);
  return {
    reserve: (relay) => client.reservationStore.addRelay(relay.remotePeer, 'configured'),
    dial: (relay, id, signal) =>
      client.dial(multiaddr(`/p2p/${relay}/p2p-circuit/p2p/${id}`), { upgrader: components.upgrader, signal }),
    stop: () => stop(client, server),
  };
}
