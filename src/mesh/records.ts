import * as z from 'zod';
import { type Identity, NodeId, signedBy } from './identity.ts';

export const MAX_RECORDS = 5000;

export const NodeName = z
  .string()
  .min(1)
  .max(255)
  .regex(/^[^/\p{Cc}]+$/u, 'A name cannot hold "/" or control characters');

export const Role = z.enum(['member', 'worker']);
export type Role = z.infer<typeof Role>;

/** Also a record's id: Ed25519 signatures are deterministic, and this form has one spelling. */
const Signature = z.string().regex(/^[\w-]{85}[AQgw]$/, { abort: true });

const common = { v: z.literal(1), mesh: NodeId, node: NodeId, by: NodeId, at: z.int().min(0), sig: Signature };

export const MeshRecord = z.discriminatedUnion('type', [
  z.object({ ...common, type: z.literal('admit'), name: NodeName, role: Role }),
  // `known` lists the records signed by `node` that the remover had seen. Its others are void.
  z.object({ ...common, type: z.literal('remove'), known: z.array(Signature).max(MAX_RECORDS) }),
]);
export type MeshRecord = z.infer<typeof MeshRecord>;
export type Admission = Extract<MeshRecord, { type: 'admit' }>;
export type Removal = Extract<MeshRecord, { type: 'remove' }>;

export const MeshRecords = z.array(MeshRecord).max(MAX_RECORDS);

export type Statement = Pick<Admission, 'type' | 'node' | 'name' | 'role'> | Pick<Removal, 'type' | 'node' | 'known'>;

function signedText(record: Statement & Pick<MeshRecord, 'v' | 'mesh' | 'by' | 'at'>): string {
  const { v, mesh, type, node, by, at } = record;
  const rest = record.type === 'admit' ? [record.name, record.role] : record.known;
  return JSON.stringify(['acpmesh record', v, mesh, type, node, by, at, rest]);
}

/** A mesh is named by its founder's id. */
export function signRecord(signer: Identity, mesh: string, statement: Statement, at: number): MeshRecord {
  const body = { ...statement, v: 1 as const, mesh, by: signer.id, at };
  return { ...body, sig: signer.sign(signedText(body)) };
}

export const isAuthentic = (record: MeshRecord): boolean => signedBy(record.by, signedText(record), record.sig);

export const isFounding = (record: MeshRecord): boolean =>
  record.type === 'admit' && record.node === record.mesh && record.by === record.mesh;
