import type { RemoteInfo } from 'node:dgram';
import type { EventEmitter } from 'node:events';
import { isIPv4 } from 'node:net';
import { Bonjour } from 'bonjour-service';
import { within } from '../base/async.ts';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { Address, formatAddress } from './addresses.ts';
import { NodeId } from './identity.ts';
import { NodeName } from './records.ts';

const SERVICE = '_acpmesh._tcp.local';
export const QUERY_INTERVAL_MS = 15_000;

export interface Sighting {
  id: string;
  name: string;
  address: string;
  /** The node said goodbye. */
  gone: boolean;
}

interface Packet {
  questions?: { name: string }[];
  answers?: DnsRecord[];
  additionals?: DnsRecord[];
}

interface DnsRecord {
  name: string;
  type: string;
  ttl?: number;
  data?: unknown;
}

interface Responder {
  bonjour: Bonjour;
  mdns: EventEmitter & { query(name: string, type: string): void };
}

/** The nodes that an mDNS response names. Anyone can send one, so it is only ever a hint. */
export function sightingsIn({ answers = [], additionals = [] }: Packet, from: string): Sighting[] {
  const records = [...answers, ...additionals].filter(({ name }) => name.endsWith(`.${SERVICE}`));
  return records.flatMap(({ type, name: instance, data, ttl }) => {
    if (type !== 'SRV') return [];
    const id = instance.slice(0, -SERVICE.length - 1);
    const texts = records.find((record) => record.type === 'TXT' && record.name === instance)?.data;
    const name = [texts]
      .flat()
      .map(String)
      .find((text) => text.startsWith('name='))
      ?.slice(5);
    // The sender's address is the one known to work: the records also list unreachable ones.
    const address = formatAddress(from, Number((data as { port?: unknown } | undefined)?.port));
    if (!NodeId.safeParse(id).success || !Address.safeParse(address).success) return [];
    return { id, name: NodeName.safeParse(name).data ?? id, address, gone: ttl === 0 };
  });
}

interface DiscoveryOptions {
  id: string;
  name: string;
  port: number;
  log: Log;
  seen(sighting: Sighting): void;
}

/**
 * Announces this node and listens for others, with one responder an interface because one sends
 * only on the default route. Raw responses are read, since the library's browser never notices a
 * node that has moved.
 */
export class Discovery {
  /** Why discovery is not working, if it is not. */
  problem?: string;
  readonly #options: DiscoveryOptions;
  readonly #responders = new Map<string, Responder>();
  readonly #timer: NodeJS.Timeout;
  #hosts: string[] = [];
  #lastQuery = 0;

  constructor(options: DiscoveryOptions) {
    this.#options = options;
    this.#timer = setInterval(() => this.#refresh(), QUERY_INTERVAL_MS / 5);
  }

  /** Follows the machine's addresses as interfaces come and go. */
  useHosts(hosts: string[]): void {
    this.#hosts = hosts.filter((host) => isIPv4(host));
    for (const host of this.#responders.keys()) {
      if (!this.#hosts.includes(host)) this.#fail(host, 'the interface went down');
    }
    this.#refresh();
  }

  query(): void {
    this.#lastQuery = Date.now();
    for (const { mdns } of this.#responders.values()) mdns.query(SERVICE, 'PTR');
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    const responders = [...this.#responders.values()];
    this.#responders.clear();
    await within(500, Promise.all(responders.map(({ bonjour }) => new Promise((done) => bonjour.unpublishAll(done)))));
    for (const { bonjour } of responders) bonjour.destroy();
  }

  #refresh(): void {
    const missing = this.#hosts.filter((host) => !this.#responders.has(host));
    for (const host of missing) this.#open(host);
    if (missing.length > 0 || Date.now() - this.#lastQuery >= QUERY_INTERVAL_MS) this.query();
  }

  #open(host: string): void {
    const { id, name, port, seen } = this.#options;
    const fail = (error: unknown) => this.#fail(host, messageOf(error));
    const bonjour = new Bonjour({ interface: host, bind: '0.0.0.0' } as object, fail);
    const { mdns } = (bonjour as unknown as { server: Pick<Responder, 'mdns'> }).server;
    this.#responders.set(host, { bonjour, mdns });
    mdns.on('error', fail);
    // Answers are multicast, so one node's question serves all.
    mdns.on('query', ({ questions }: Packet) => {
      if (questions?.some((question) => question.name === SERVICE)) this.#lastQuery = Date.now();
    });
    mdns.on('response', (packet: Packet, { address }: RemoteInfo) => {
      if (!address.startsWith('127.')) this.problem = undefined;
      for (const sighting of sightingsIn(packet, address)) if (sighting.id !== id) seen(sighting);
    });
    // The id makes the instance name unique and short. A TXT entry holds at most 255 bytes.
    const txt = { name: Buffer.from(name).toString('utf8', 0, 240) };
    bonjour.publish({ name: id, host: `${id}.local`, type: 'acpmesh', port, txt, probe: false, disableIPv6: true });
  }

  #fail(host: string, reason: string): void {
    this.#responders.get(host)?.bonjour.destroy();
    this.#responders.delete(host);
    if (this.problem) return;
    this.problem = `mDNS is not working on ${host}: ${reason}`;
    this.#options.log.warn({ host }, `${this.problem}. Known peers are still dialled, and discovery will retry.`);
  }
}
