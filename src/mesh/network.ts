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
import { Transport } from './transport.ts';

const YIELD_MS = 300;
const SLEPT_MS = 5000;
const TICKS_PER_INTERFACE_CHECK = 2;

export interface NetworkSettings {
  name: string;
  listen: { host: string; port: number };
  mdns: boolean;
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
  readonly #parts: Parts;
  readonly #peers = new Redialer((id) => this.#dialPeer(id));
  readonly #hints = new Redialer((address) => this.#dialHint(address));
  #transport?: Transport;
  #hosts: string[] = [];
  #timers: NodeJS.Timeout[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.links
      .on('online', (id) => parts.links.get(id) && this.#peers.drop(id))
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
    for (const link of this.#parts.links.all()) link.rpc.close();
    await Promise.all([this.discovery?.stop(), transport?.stop()]);
    this.discovery = undefined;
  }

  /** Someone is waiting for this peer, so try now rather than when the backoff says. */
  hurry(id: string): void {
    this.#seek(id, 0);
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
    if (!links.wanted(id) || links.get(id)) return this.#peers.drop(id);
    try {
      const { wire, address } = await this.transport.dial(directory.addressesOf(id), id);
      await links.greet(wire, address);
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
