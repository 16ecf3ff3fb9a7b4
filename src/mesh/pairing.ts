import { poll, within } from '../base/async.ts';
import type { Database } from '../base/database.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { validate } from '../base/validate.ts';
import { mergeAddresses } from './addresses.ts';
import type { Directory } from './directory.ts';
import { JoinAnswer, JoinRequest, type News, PROTOCOL, readOpening } from './greeting.ts';
import { createIdentity } from './identity.ts';
import { decodeToken, encodeToken, type Invitation, Invites } from './invites.ts';
import { Link } from './link.ts';
import type { Links } from './links.ts';
import type { Membership } from './membership.ts';
import type { Network } from './network.ts';
import type { Role } from './records.ts';

const ANSWER_MS = 8000;
const OTHERS_MS = 3000;

interface Parts {
  db: Database;
  keyPath: string;
  settings: { name: string };
  membership: Membership;
  directory: Directory;
  links: Links;
  network: Network;
  log: Log;
}

/** How a node comes to belong to a mesh, on both sides, and how it leaves. */
export class Pairing {
  readonly #parts: Parts;
  readonly #invites: Invites;
  #busy = false;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#invites = new Invites(parts.db);
  }

  /** `addresses` are tried before the node's own, for a node behind a forwarded port. */
  invite(role: Role, uses: number, expiresAt: number, addresses: string[] = []): string {
    const { membership, network } = this.#parts;
    if (membership.role !== 'member') {
      const why = membership.role ? 'This node is a worker' : 'This node was removed from its mesh';
      throw new MeshError('forbidden', `${why}, so it cannot invite. Run the command on a member.`);
    }
    const secret = this.#invites.issue(role, uses, expiresAt);
    return encodeToken({
      inviter: membership.identity.id,
      secret,
      addresses: mergeAddresses(addresses, network.addresses),
    });
  }

  /** The inviter's side. */
  admit(id: string, request: unknown): unknown {
    const { membership, links, log } = this.#parts;
    const { name, secret } = readOpening(JoinRequest, request);
    if (membership.roster.removed.has(id)) throw new MeshError('forbidden', 'This key was removed from the mesh.');
    const role = this.#invites.redeem(secret, id);
    if (!membership.roster.nodes.has(id)) membership.admit(id, name, role);
    log.info({ peer: id, name, role }, 'admitted a node');
    return { ...links.news(membership.records), online: links.all().map(({ wire }) => wire.peerId) };
  }

  /** Resolves with the inviter's id once work can flow both ways. */
  async join(token: string, addresses: string[] = []): Promise<string> {
    const invitation = decodeToken(token);
    const { inviter } = invitation;
    const { membership, directory } = this.#parts;
    if (inviter === membership.identity.id) {
      throw new MeshError('usage', 'This invite was made here. Run "acpmesh join" on the other machine.');
    }
    directory.hear(inviter, mergeAddresses(addresses, invitation.addresses));
    await this.#exclusively(async () => {
      // Reaching the inviter is also how this node would learn that it has been removed.
      if (membership.roleOf(inviter)) await this.#linked(inviter);
      if (!membership.roleOf(inviter)) await this.#enter(invitation);
    });
    return inviter;
  }

  /** Admits a node that this one reaches by other means, such as SSH. Returns what that node's `enrol` takes. */
  sponsor(id: string, name: string, role: Role): News {
    const { membership, links } = this.#parts;
    if (!membership.roster.nodes.has(id)) membership.admit(id, name, role);
    return links.news(membership.records);
  }

  /** Joins the sponsor's mesh with no invite, and without having to reach it. */
  enrol(sponsor: string, news: News): void {
    if (this.#parts.membership.roleOf(sponsor)) return;
    this.#checkAlone();
    this.#adopt(sponsor, news);
  }

  /** A member tells the others. A worker cannot, so it stays in their lists until one removes it. */
  leave(): Promise<void> {
    const { membership, links } = this.#parts;
    return this.#exclusively(async () => {
      const open = links.all();
      if (membership.role === 'member') membership.remove(membership.identity.id);
      await within(1000, Promise.all(open.map(({ rpc }) => rpc.closed)));
      await this.#startAfresh();
    });
  }

  async #enter({ inviter, secret, addresses }: Invitation): Promise<void> {
    const { membership, directory, links, network, settings } = this.#parts;
    this.#checkAlone();
    if (membership.records.length > 1) await this.#startAfresh();
    // The dial proves the inviter's key before the secret is sent.
    const candidates = mergeAddresses(directory.addressesOf(inviter), addresses);
    const { wire, address } = await network.transport.dial(candidates, inviter).catch((error: unknown) => {
      const remedy = 'Check that its node is up and its port is open, or name its address with --address HOST:PORT.';
      throw new MeshError('unavailable', `Cannot reach the inviter (${messageOf(error)}). ${remedy}`);
    });
    const link = new Link(wire, await wire.open('rpc'), true);
    const request = { protocol: PROTOCOL, name: settings.name, secret };
    const answer = await link.rpc.call('join', request, AbortSignal.timeout(ANSWER_MS)).finally(() => link.drop());
    const { online, ...news } = validate(JoinAnswer, answer, 'answer from the inviter');
    this.#adopt(inviter, news);
    directory.update(inviter, { addresses: mergeAddresses([address], candidates) });
    directory.save();
    await this.#linked(inviter);
    for (const id of online) network.hurry(id);
    await poll(OTHERS_MS, () => online.every((id) => !links.wanted(id) || links.get(id)));
  }

  #checkAlone(): void {
    const { role, roster } = this.#parts.membership;
    if (!role || roster.nodes.size === 1) return;
    throw new MeshError(
      'conflict',
      'This node already belongs to another mesh, and two are never merged. To move it, first run: acpmesh leave',
    );
  }

  #adopt(inviter: string, { records, book }: News): void {
    const { membership, directory } = this.#parts;
    for (const [id, theirs] of Object.entries(book)) directory.hear(id, theirs);
    membership.adopt(records, inviter);
    this.#invites.clear();
    for (const id of Object.keys(book)) directory.update(id, { addresses: directory.addressesOf(id) });
  }

  async #linked(id: string): Promise<void> {
    const { links, network, directory } = this.#parts;
    network.hurry(id);
    if (await poll(ANSWER_MS, () => !links.wanted(id) || Boolean(links.get(id)))) return;
    const why = directory.problems.get(id) ?? 'no answer';
    throw new MeshError('unavailable', `This node is paired, but its link to the inviter is down (${why}).`);
  }

  /** A removal is final for a key, so a node that starts again needs a new one. */
  async #startAfresh(): Promise<void> {
    const { membership, network, keyPath, settings } = this.#parts;
    const { id, formerIds } = membership.identity;
    await network.stop();
    try {
      this.#invites.clear();
      membership.found(createIdentity(keyPath, [...formerIds, id]), settings.name);
    } finally {
      await network.start();
    }
  }

  async #exclusively(work: () => Promise<void>): Promise<void> {
    if (this.#busy) throw new MeshError('conflict', 'This node is already joining or leaving a mesh.');
    this.#busy = true;
    await work().finally(() => {
      this.#busy = false;
    });
  }
}
