import type { Duplex } from 'node:stream';
import { type Database, Stored } from '../base/database.ts';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { listenOnKeptPort } from '../base/ports.ts';
import { formatAddress, localHosts } from './addresses.ts';
import type { Directory } from './directory.ts';
import { Discovery, QUERY_INTERVAL_MS, type Sighting } from './discovery.ts';
import { Link, TICK_MS } from './link.ts';
import type { Links } from './links.ts';
import type { Membership } from './membership.ts';
import { Redialer } from './redialer.ts';
import { type Detour, Transport } from './transport.ts';

const YIELD_MS = 300;
const SLEPT_MS = 5000;
const MAX_RELAYS_TRIED = 4;
const TICKS_PER_INTERFACE_CHECK = 2;

export interface NetworkSettings {
  name: string;
  listen: { host: string; port: number };
  mdns: boolean;
  relay: boolean;
  /** Addresses to try, where mDNS does not reach. */
  peers: string[];
}

interface Parts {
  db: Database;
  settings: NetworkSettings;
  membership: Membership;
  directory: Directory;
  links: Links;
  log: Log;
  onData(id: string, stream: Duplex): void;
}

/** Keeps a link up to every peer: listens, discovers, dials, and notices silence. */
export class Network {
  port = 0;
  discovery?: Discovery;
  /** By node id: opens a tunnel to a node that no address reaches, and resolves with its near end. */
  readonly tunnels = new Map<string, () => Promise<string>>();
  readonly #parts: Parts;
  readonly #peers = new Redialer((id) => this.#dialPeer(id));
  readonly #hints = new Redialer((address) => this.#dialHint(address));
  readonly #reservations = new Redialer((id) => this.#reserve(id));
  #transport?: Transport;
  #hosts: string[] = [];
  #timers: NodeJS.Timeout[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.links
      .on('online', (id) => this.#linked(id))
      .on('offline', (id) => this.#seek(id))
      .on('located', (id) => this.#seek(id));
    parts.membership.on('changed', () => this.#seekAll());
  }

  get addresses(): string[] {
    return this.#hosts.map((host) => formatAddress(host, this.port));
  }

  get transport(): Transport {
    if (!this.#transport) throw new Error('The network has not started');
    return this.#transport;
  }

  async start(): Promise<void> {
    const { db, settings, membership, links, log, onData } = this.#parts;
    const { identity } = membership;
    this.port = await listenOnKeptPort('listen', settings.listen, new Stored(db, 'listen-port', 0), async (port) => {
      this.#transport = await Transport.start({
        identity,
        host: settings.listen.host,
        port,
        relay: settings.relay,
        linked: (id) => links.get(id)?.wire,
        onBytes: (id) => links.get(id)?.heard(),
        onStream: (kind, stream, wire) => {
          if (kind === 'rpc') links.accept(new Link(wire, stream, false));
          else if (links.get(wire.peerId)) onData(wire.peerId, stream);
          else stream.destroy();
        },
      });
      return this.#transport.port;
    });
    if (settings.mdns) {
      const seen = (sighting: Sighting) => this.#sighted(sighting);
      this.discovery = new Discovery({ id: identity.id, name: settings.name, port: this.port, log, seen });
    }
    this.#hosts = [];
    this.#checkInterfaces();
    this.#seekAll(0);
    this.#probeHints();
    this.#timers = [this.#startHeartbeat(), setInterval(() => this.#probeHints(), QUERY_INTERVAL_MS)];
  }

  async stop(): Promise<void> {
    const transport = this.#transport;
    this.#transport = undefined;
    for (const timer of this.#timers) clearInterval(timer);
    this.#peers.stop();
    this.#hints.stop();
    this.#reservations.stop();
    for (const link of this.#parts.links.all()) link.rpc.close();
    await Promise.all([this.discovery?.stop(), transport?.stop()]);
    this.discovery = undefined;
  }

  /** Someone is waiting for this peer, so try now rather than when the backoff says. */
  hurry(id: string): void {
    this.#seek(id, 0);
  }

  #linked(id: string): void {
    const { links, directory } = this.#parts;
    const link = links.get(id);
    if (!link || !this.#transport) return;
    // A relayed link is kept only until a direct one can be made.
    const relayed = link.wire.via === 'relay';
    if (relayed) this.#peers.want(id, QUERY_INTERVAL_MS / 3);
    else this.#peers.drop(id);
    if (!relayed && directory.isRelay(id)) this.#reservations.want(id);
  }

  async #reserve(relay: string): Promise<void> {
    const { links, directory } = this.#parts;
    const link = links.get(relay);
    try {
      if (directory.isRelay(relay)) await this.transport.reserve(relay);
      if (links.get(relay) === link) this.#reservations.drop(relay);
      for (const id of this.#parts.membership.roster.nodes.keys()) this.#seek(id);
    } catch {
      // The relay may not count the link yet. This is tried again.
    }
  }

  #detoursTo(id: string): Detour[] {
    const { links, directory } = this.#parts;
    const open = this.tunnels.get(id);
    const relays = links.all().filter(({ wire }) => wire.via !== 'relay' && directory.isRelay(wire.peerId));
    return [
      ...(open ? [{ via: 'tunnel', open } as const] : []),
      ...relays.slice(0, MAX_RELAYS_TRIED).map(({ wire }) => ({ via: 'relay', relay: wire.peerId }) as const),
    ];
  }

  #seekAll(delay?: number): void {
    for (const id of this.#parts.membership.roster.nodes.keys()) if (!this.#peers.wants(id)) this.#seek(id, delay);
  }

  #seek(id: string, delay?: number): void {
    const { links, membership } = this.#parts;
    if (!this.#transport || !links.wanted(id) || links.get(id)) return;
    // The higher id gives the other a head start, which usually saves a second connection.
    this.#peers.want(id, delay ?? (membership.identity.id < id ? 0 : YIELD_MS));
  }

  async #dialPeer(id: string): Promise<void> {
    const { links, directory } = this.#parts;
    const old = links.get(id);
    if (!links.wanted(id) || (old && old.wire.via !== 'relay')) return this.#peers.drop(id);
    try {
      const detours = old ? [] : this.#detoursTo(id);
      const { wire, address } = await this.transport.dial(directory.addressesOf(id), id, detours);
      if (wire.via && links.get(id)) wire.close();
      else await links.greet(wire, address);
    } catch (error) {
      directory.problems.set(id, messageOf(error));
    }
  }

  #probeHints(): void {
    const { settings, links, directory } = this.#parts;
    const linked = links.all().flatMap(({ wire }) => directory.addressesOf(wire.peerId));
    for (const address of settings.peers) {
      if (!linked.includes(address) && !this.#hints.wants(address)) this.#hints.want(address);
    }
  }

  /** A hint names no key, so it is asked who it is, and then treated like an mDNS answer. */
  async #dialHint(address: string): Promise<void> {
    const { links } = this.#parts;
    try {
      const { wire } = await this.transport.dial([address]);
      const name = links.get(wire.peerId) ? '' : await links.greet(wire, address);
      if (name === '') wire.close();
      this.#sighted({ id: wire.peerId, name, address, gone: false });
      this.#hints.drop(address);
    } catch {
      // Nothing is there yet.
    }
  }

  #sighted({ id, name, address, gone }: Sighting): void {
    const { directory, membership } = this.#parts;
    if (gone) {
      directory.strangers.delete(id);
      return;
    }
    if (!membership.roleOf(id)) directory.strangers.set(id, { name, address });
    if (directory.hear(id, [address])) this.#seek(id);
  }

  #startHeartbeat(): NodeJS.Timeout {
    let last = Date.now();
    let ticks = 0;
    return setInterval(() => {
      // After a sleep the peers have long since closed their ends.
      const slept = Date.now() - last > SLEPT_MS;
      last = Date.now();
      for (const link of this.#parts.links.all()) slept ? link.drop() : link.tick();
      if (slept) this.#wake();
      if (slept || ++ticks % TICKS_PER_INTERFACE_CHECK === 0) this.#checkInterfaces();
    }, TICK_MS);
  }

  #checkInterfaces(): void {
    const hosts = localHosts(this.#parts.settings.listen.host);
    if (hosts.join() === this.#hosts.join()) return;
    this.#hosts = hosts;
    this.discovery?.useHosts(hosts);
    this.#peers.restart();
  }

  #wake(): void {
    this.#peers.restart();
    this.discovery?.query();
  }
}
