import { EventEmitter } from 'node:events';
import type { Duplex } from 'node:stream';
import type { RpcHandlers } from '../acp/rpc-peer.ts';
import { poll } from '../base/async.ts';
import type { Database } from '../base/database.ts';
import { MeshError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { Card } from './card.ts';
import { Directory } from './directory.ts';
import { loadIdentity } from './identity.ts';
import type { Link } from './link.ts';
import { Links } from './links.ts';
import { Membership } from './membership.ts';
import { Network, type NetworkSettings } from './network.ts';
import { findNode, type NodeView, type Peer } from './nodes.ts';
import { Pairing } from './pairing.ts';
import type { Admission } from './records.ts';
import type { Roster } from './roster.ts';

const PUBLISH_MS = 50;
const REACH_MS = 1500;

interface MeshOptions {
  db: Database;
  keyPath: string;
  settings: NetworkSettings;
  log: Log;
  card(): Card;
  serve(id: string): RpcHandlers;
  onData(id: string, stream: Duplex): void;
}

interface MeshEvents {
  online: [id: string];
  offline: [id: string];
  removed: [id: string];
  card: [id: string, card: Card];
  /** Anything that `nodes` or `peers` shows. */
  changed: [];
}

/** The other nodes, as the rest of this one sees them. */
export class Mesh extends EventEmitter<MeshEvents> {
  readonly membership: Membership;
  readonly network: Network;
  readonly pairing: Pairing;
  readonly #options: MeshOptions;
  readonly #directory: Directory;
  readonly #links: Links;
  #publishing?: NodeJS.Timeout;
  #published = '';

  constructor(options: MeshOptions) {
    super();
    this.setMaxListeners(0);
    const { db, keyPath, settings, log } = options;
    const membership = new Membership(db, loadIdentity(keyPath), settings.name);
    const directory = new Directory(db, log);
    const links = new Links({
      ...options,
      membership,
      directory,
      port: () => this.network.port,
      addresses: () => this.network.addresses,
      join: (id, request) => this.pairing.admit(id, request),
    });
    this.network = new Network({ ...options, membership, directory, links });
    this.pairing = new Pairing({ ...options, membership, directory, links, network: this.network });
    this.membership = membership;
    this.#options = options;
    this.#directory = directory;
    this.#links = links;

    for (const event of ['online', 'offline'] as const) links.on(event, (id) => this.#tell(event, id));
    links.on('card', (id, card) => {
      this.emit('card', id, card);
      this.emit('changed');
    });
    membership.on('changed', (added, before) => {
      if (added.length > 0) links.broadcast('news', links.news(added));
      this.#dropRemoved(before);
    });
  }

  get id(): string {
    return this.membership.identity.id;
  }

  isSelf(id: string | undefined): boolean {
    return id === this.id || this.membership.identity.formerIds.includes(id ?? '');
  }

  isPeer(id: string): boolean {
    return this.membership.roleOf(id) !== undefined;
  }

  link(id: string | undefined): Link | undefined {
    return this.#links.get(id);
  }

  nameOf(id: string): string {
    if (id === this.id) return this.#options.settings.name;
    const card = this.isPeer(id) ? this.#directory.get(id).card : undefined;
    return (
      card?.name ?? this.membership.records.find((r): r is Admission => r.type === 'admit' && r.node === id)?.name ?? id
    );
  }

  /** This node first, then every peer. An offline peer shows the agents that it last had. */
  nodes(): NodeView[] {
    const self = { ...this.#options.card(), id: this.id, role: this.membership.role, self: true };
    const peers = [...this.membership.roster.nodes.values()].filter(({ node }) => this.isPeer(node));
    return [
      { ...self, online: true, enabled: true },
      ...peers.map(({ node: id, name, role }) => {
        const { card, disabled, seenAt } = this.#directory.get(id);
        return {
          name,
          agents: [],
          ...card,
          id,
          role,
          self: false,
          online: Boolean(this.link(id)),
          enabled: !disabled,
          seenAt,
        };
      }),
    ];
  }

  peers(): Peer[] {
    const paired = this.nodes()
      .slice(1)
      .map(
        ({ online, self: _, ...node }): Peer => ({
          ...node,
          state: online ? 'online' : 'offline',
          ...this.#wayTo(node.id),
          problem: online ? undefined : this.#directory.problems.get(node.id),
        }),
      );
    const strangers = [...this.#directory.strangers.entries()].filter(([id]) => !this.isPeer(id) && !this.isSelf(id));
    return [
      ...paired,
      ...strangers.map(([id, stranger]): Peer => ({ ...stranger, id, state: 'unpaired', enabled: false, agents: [] })),
    ];
  }

  /** A container's own addresses lead nowhere from outside, so only those that were published are shown. */
  #wayTo(id: string): Pick<Peer, 'address' | 'via'> {
    const [address] = this.#directory.get(id).recorded ?? this.#directory.addressesOf(id);
    const onlyTunnel = !address && this.network.tunnels.has(id);
    return { address, via: this.link(id)?.wire.via ?? (onlyTunnel ? 'tunnel' : undefined) };
  }

  find(name: string, nodes = this.nodes()): NodeView {
    return findNode(name, nodes, [...this.#directory.strangers.values()]);
  }

  /** Gives a link that is down a moment to come up, as it is about to after a start or a wake. */
  async reach(id: string): Promise<boolean> {
    this.network.hurry(id);
    return Boolean(await poll(REACH_MS, () => this.link(id)));
  }

  /** Keeps addresses that lead to a peer, and passes them on. */
  record(id: string, addresses: string[]): void {
    if (!this.isPeer(id) || this.#directory.get(id).recorded?.join() === addresses.join()) return;
    this.#directory.update(id, { recorded: addresses });
    this.#links.announce(id);
  }

  setEnabled(name: string, enabled: boolean): void {
    this.#directory.get(this.#other(name).id).disabled = !enabled;
    this.#directory.save();
    this.emit('changed');
  }

  remove(name: string): void {
    this.membership.remove(this.#other(name).id);
  }

  /** Tells the peers of this node's card, a few times a second at most. */
  publish(): void {
    this.#publishing ??= setTimeout(() => {
      this.#publishing = undefined;
      const card = this.#options.card();
      const text = JSON.stringify(card);
      if (text === this.#published) return;
      this.#published = text;
      this.#links.broadcast('card', card);
      this.emit('changed');
    }, PUBLISH_MS).unref();
  }

  async stop(): Promise<void> {
    await this.network.stop();
    this.#directory.saveQuietly();
  }

  #other(name: string): NodeView {
    const node = this.find(name);
    if (node.self) throw new MeshError('usage', `${node.name} is this node. To take it out of the mesh: acpmesh leave`);
    return node;
  }

  #tell(event: 'online' | 'offline' | 'removed', id: string): void {
    // A greeting may have carried a card that was never published.
    this.#published = '';
    this.emit(event, id);
    this.emit('changed');
  }

  #dropRemoved(before: Roster): void {
    for (const [id, { name }] of before.nodes) {
      if (this.isSelf(id) || this.isPeer(id)) continue;
      this.#options.log.info({ peer: id, name }, 'peer removed');
      this.link(id)?.rpc.close();
      this.#directory.forget(id);
      this.#tell('removed', id);
    }
    this.emit('changed');
  }
}
