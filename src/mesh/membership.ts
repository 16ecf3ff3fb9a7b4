import { EventEmitter } from 'node:events';
import { type Database, Stored } from '../base/database.ts';
import { MeshError } from '../base/errors.ts';
import type { Identity } from './identity.ts';
import { isAuthentic, MAX_RECORDS, type MeshRecord, type Role, type Statement, signRecord } from './records.ts';
import { connected, type Roster, rosterOf } from './roster.ts';

/** This node's copy of the mesh's signed records. A node that has joined nothing is a mesh of one. */
export class Membership extends EventEmitter<{ changed: [added: MeshRecord[], before: Roster] }> {
  identity: Identity;
  roster: Roster;
  readonly #stored: Stored<MeshRecord[]>;

  constructor(db: Database, identity: Identity, name: string) {
    super();
    this.identity = identity;
    this.#stored = new Stored<MeshRecord[]>(db, 'records', []);
    this.roster = rosterOf(this.records);
    if (!this.records.some(({ node }) => node === identity.id)) this.found(identity, name);
  }

  get records(): MeshRecord[] {
    return this.#stored.value;
  }

  get mesh(): string {
    return this.records[0]?.mesh ?? this.identity.id;
  }

  /** Undefined once this node has been removed. */
  get role(): Role | undefined {
    return this.roster.nodes.get(this.identity.id)?.role;
  }

  /** The role of another node that belongs, as long as this one does. */
  roleOf(id: string | undefined): Role | undefined {
    return id !== undefined && id !== this.identity.id && this.role ? this.roster.nodes.get(id)?.role : undefined;
  }

  found(identity: Identity, name: string): void {
    this.identity = identity;
    const statement = { type: 'admit', node: identity.id, name, role: 'member' } as const;
    this.#replace([signRecord(identity, identity.id, statement, Date.now())], []);
  }

  /** Swaps this node's mesh of one for the mesh that has admitted it. */
  adopt(offered: MeshRecord[], inviter: string): void {
    const records = [...connected(offered.filter((record) => record.mesh === offered[0]?.mesh && isAuthentic(record)))];
    const { nodes } = rosterOf(records);
    if (!nodes.has(this.identity.id) || !nodes.has(inviter)) {
      throw new MeshError('bad_invite', 'The inviter sent records that do not admit this node.');
    }
    this.#replace(records, []);
  }

  admit(node: string, name: string, role: Role): void {
    // Half of the room is kept for removals, which must never be refused.
    if (this.records.length >= MAX_RECORDS / 2) {
      throw new MeshError('too_large', `This mesh has reached its limit of ${MAX_RECORDS / 2} admissions.`);
    }
    this.#sign({ type: 'admit', node, name, role });
  }

  remove(node: string): void {
    this.#sign({ type: 'remove', node, known: this.records.filter(({ by }) => by === node).map(({ sig }) => sig) });
  }

  merge(offered: MeshRecord[]): void {
    const fresh = this.#fresh(offered);
    if (fresh.length === 0) return;
    const kept = connected([...this.records, ...fresh]);
    const added = fresh.filter((record) => kept.has(record));
    const room = added.filter(({ type }, i) => this.records.length + i < MAX_RECORDS * (type === 'admit' ? 0.5 : 1));
    if (room.length > 0) this.#replace([...this.records, ...room], room);
  }

  /**
   * Whether `node` belongs once its admissions are added. Its removals are left out: a removed node
   * could otherwise strike back through a new key that it admits itself.
   */
  wouldAdmit(node: string, offered: MeshRecord[]): boolean {
    if (this.roster.nodes.has(node) || this.roster.removed.has(node)) return this.roster.nodes.has(node);
    const admissions = this.#fresh(offered.filter(({ type }) => type === 'admit'));
    return admissions.length > 0 && rosterOf([...this.records, ...admissions]).nodes.has(node);
  }

  /** What a node that no longer belongs needs to see that for itself, and no more. */
  proofAgainst(node: string): MeshRecord[] {
    const involved = new Set([node]);
    for (const id of involved) for (const record of this.records) if (record.node === id) involved.add(record.by);
    return this.records.filter((record) => involved.has(record.node));
  }

  #fresh(offered: MeshRecord[]): MeshRecord[] {
    const seen = new Set(this.records.map(({ sig }) => sig));
    const unseen = offered.filter(({ mesh, sig }) => mesh === this.mesh && !seen.has(sig) && seen.add(sig));
    // Signatures are the costly part, so only records that claim to lead to the founder are checked.
    const plausible = unseen.length > 0 ? connected([...this.records, ...unseen]) : undefined;
    const candidates = unseen.filter((record) => plausible?.has(record));
    return candidates.every(isAuthentic) ? candidates : [];
  }

  #sign(statement: Statement): void {
    if (this.role !== 'member') throw new MeshError('forbidden', 'Only a member may invite or remove nodes.');
    const record = signRecord(this.identity, this.mesh, statement, Date.now());
    this.#replace([...this.records, record], [record]);
  }

  #replace(records: MeshRecord[], added: MeshRecord[]): void {
    const before = this.roster;
    this.#stored.set(records, { sync: true });
    this.roster = rosterOf(records);
    this.emit('changed', added, before);
  }
}
