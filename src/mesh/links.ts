import { EventEmitter } from 'node:events';
import type { RpcHandlers } from '../acp/rpc-peer.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Log } from '../base/log.ts';
import { validate } from '../base/validate.ts';
import { formatAddress, mergeAddresses } from './addresses.ts';
import { Card } from './card.ts';
import type { Directory } from './directory.ts';
import { Greeting, News, PROTOCOL, readOpening } from './greeting.ts';
import { Link } from './link.ts';
import type { Membership } from './membership.ts';
import type { MeshRecord } from './records.ts';
import type { Wire } from './transport.ts';

const GREETING_MS = 8000;
const SIMULTANEOUS_MS = 2000;

export interface LinkEvents {
  online: [id: string];
  offline: [id: string];
  card: [id: string, card: Card];
  /** New addresses were heard of. */
  located: [id: string];
}

interface Parts {
  settings: { relay: boolean };
  membership: Membership;
  directory: Directory;
  log: Log;
  card(): Card;
  port(): number;
  addresses(): string[];
  /** The handlers for a node that belongs. */
  serve(id: string): RpcHandlers;
  join(id: string, request: unknown): unknown;
}

/** The one live link to each peer, and the greeting that turns a connection into one. */
export class Links extends EventEmitter<LinkEvents> {
  readonly #parts: Parts;
  readonly #links = new Map<string, Link>();
  readonly #run = newId();

  constructor(parts: Parts) {
    super();
    this.#parts = parts;
  }

  get(id: string | undefined): Link | undefined {
    const link = id === undefined ? undefined : this.#links.get(id);
    return link?.rpc.open ? link : undefined;
  }

  all(): Link[] {
    return [...this.#links.values()];
  }

  /** Workers link to no workers but relays, which keeps the number of links at members × nodes. */
  wanted(id: string): boolean {
    const { membership, directory, settings } = this.#parts;
    const role = membership.roleOf(id);
    if (role === undefined) return false;
    return role === 'member' || membership.role === 'member' || settings.relay || directory.isRelay(id);
  }

  broadcast(topic: 'card' | 'news', params: unknown): void {
    for (const link of this.#links.values()) link.rpc.notify(`_acpmesh/${topic}`, params);
  }

  news(records: MeshRecord[]): News {
    const { membership, directory, addresses, settings } = this.#parts;
    const book = records.map(({ node }) => [
      node,
      node === membership.identity.id ? addresses() : directory.addressesOf(node),
    ]);
    const workers = [...this.#links.keys()].filter((id) => membership.roleOf(id) === 'worker');
    const relays = [[membership.identity.id, settings.relay], ...workers.map((id) => [id, directory.isRelay(id)])];
    return { records, book: Object.fromEntries(book), relays: Object.fromEntries(relays) };
  }

  /** Tells the peers where a node is, and whether it is a relay. */
  announce(id: string): void {
    this.broadcast('news', { ...this.news([]), book: { [id]: this.#parts.directory.addressesOf(id) } });
  }

  /** Greets the node at the other end of a connection that this node made. Returns its name. */
  async greet(wire: Wire, address: string): Promise<string> {
    const link = new Link(wire, await wire.open('rpc'), true);
    try {
      // The other end may use the link before its answer has been acted on here.
      const greeted = link.rpc.call('hello', this.#greeting(wire.peerId), AbortSignal.timeout(GREETING_MS));
      if (this.wanted(wire.peerId)) link.rpc.handlers = this.#handlers(wire.peerId);
      const greeting = readOpening(Greeting, await greeted);
      if (greeting.proof && this.wanted(wire.peerId)) this.#parts.membership.merge(greeting.proof);
      if (!this.#establish(link, greeting, address)) link.drop();
      return greeting.name;
    } catch (error) {
      link.drop();
      throw error;
    }
  }

  /** Until it has shown that it belongs, a caller can only greet or redeem an invite, once. */
  accept(link: Link): void {
    const id = link.wire.peerId;
    link.rpc.handlers = {
      request: (method, params) => {
        link.rpc.handlers = {};
        if (method === '_acpmesh/join') return this.#parts.join(id, params);
        if (method !== '_acpmesh/hello') throw new MeshError('forbidden', 'This node is not paired with yours.');
        const greeting = readOpening(Greeting, params);
        const established = this.#establish(link, greeting);
        const answer = this.#greeting(id);
        return established ? answer : { ...answer, peer: undefined };
      },
    };
  }

  #greeting(id: string): Greeting {
    const { membership, card, port } = this.#parts;
    const greeting: Greeting = { protocol: PROTOCOL, name: card().name };
    if (this.wanted(id))
      greeting.peer = { ...this.news(membership.records), run: this.#run, port: port(), card: card() };
    else if (!membership.roster.nodes.has(id) && membership.records.some(({ node }) => node === id)) {
      greeting.proof = membership.proofAgainst(id);
    }
    return greeting;
  }

  #establish(link: Link, { peer }: Greeting, address?: string): boolean {
    const { membership, directory, log } = this.#parts;
    const { peerId: id, host, via } = link.wire;
    if (!peer || !membership.wouldAdmit(id, peer.records)) return false;
    const wasRelay = directory.isRelay(id);
    this.#learn(peer, id);
    const old = this.get(id);
    if (!this.wanted(id) || !link.rpc.open || (old && this.#outranks(old, link, peer.run))) return false;

    link.trust(peer.run);
    link.rpc.handlers = this.#handlers(id);
    this.#links.set(id, link);
    old?.drop();
    const working = via ? undefined : (address ?? (host && formatAddress(host, peer.port)));
    const addresses = mergeAddresses(working ? [working] : [], peer.book[id], directory.get(id).addresses.slice(0, 4));
    directory.update(id, { addresses, card: peer.card, seenAt: Date.now() });
    directory.problems.delete(id);
    directory.strangers.delete(id);
    void link.rpc.closed.then(() => {
      if (this.#links.get(id) !== link) return;
      this.#links.delete(id);
      if (this.wanted(id)) directory.update(id, { seenAt: Date.now() });
      log.info({ peer: id, name: peer.card.name }, 'peer offline');
      this.emit('offline', id);
    });
    if (!old) log.info({ peer: id, name: peer.card.name, address: working, via }, 'peer online');
    // After the answer to the greeting is on its way, so that nothing overtakes it.
    setImmediate(() => {
      if (link.dialled) this.#catchUp(link);
      if ((wasRelay || directory.isRelay(id)) && membership.roleOf(id) === 'worker') this.announce(id);
      this.emit('online', id);
    });
    return true;
  }

  /** What changed here while the greeting was in flight was broadcast before this link counted. */
  #catchUp(link: Link): void {
    link.rpc.notify('_acpmesh/card', this.#parts.card());
    link.rpc.notify('_acpmesh/news', { records: this.#parts.membership.records, book: {} });
  }

  /** When both ends dial at once, both keep the link that the lower id made. */
  #outranks(old: Link, fresh: Link, run: string): boolean {
    const crossed = old.run === run && old.dialled !== fresh.dialled && fresh.since - old.since < SIMULTANEOUS_MS;
    return crossed && old.dialled === this.#parts.membership.identity.id < old.wire.peerId;
  }

  #learn({ records, book, relays }: News, from: string): void {
    const { membership, directory } = this.#parts;
    const admitted = new Set([...membership.roster.nodes.keys(), ...records.map(({ node }) => node)]);
    const located = Object.entries(book).filter(([id, addresses]) => admitted.has(id) && directory.hear(id, addresses));
    membership.merge(records);
    for (const [id] of located) this.emit('located', id);
    for (const [id, relay] of Object.entries(relays)) {
      // A node speaks for itself. A member speaks for those that this node has no link to.
      const trusted = id === from || (membership.roleOf(from) === 'member' && !this.get(id));
      if (!trusted || !membership.roleOf(id) || directory.isRelay(id) === relay) continue;
      directory.update(id, { relay });
      if (id !== from) this.emit('located', id);
    }
  }

  #handlers(id: string): RpcHandlers {
    const { directory, serve, log } = this.#parts;
    const served = serve(id);
    return {
      ...served,
      notification: (method, params, size) => {
        try {
          if (!this.wanted(id)) return;
          if (method === '_acpmesh/news') this.#learn(validate(News, params, 'news'), id);
          else if (method !== '_acpmesh/card') served.notification?.(method, params, size);
          else {
            const card = validate(Card, params, 'card');
            directory.get(id).card = card;
            this.emit('card', id, card);
          }
        } catch (error) {
          log.warn({ peer: id, method: method.slice(0, 100) }, `Ignored a message: ${messageOf(error).slice(0, 500)}`);
        }
      },
    };
  }
}
