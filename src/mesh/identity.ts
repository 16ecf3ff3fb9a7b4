import { createPrivateKey, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { privateKeyFromRaw } from '@libp2p/crypto/keys';
import type { PrivateKey } from '@libp2p/interface';
import { peerIdFromPrivateKey, peerIdFromString } from '@libp2p/peer-id';
import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { readText, writeAtomically } from '../base/files.ts';

/** The base58 form of an Ed25519 libp2p id, which holds the public key itself. */
export const NodeId = z.string().regex(/^12D3KooW[1-9A-HJ-NP-Za-km-z]{44}$/, 'Not a node id');

const KeyFile = z.object({
  version: z.literal(1),
  key: z.object({ kty: z.literal('OKP'), crv: z.literal('Ed25519'), d: z.string(), x: z.string() }),
  formerIds: z.array(NodeId),
});

export interface Identity {
  id: string;
  /** Ids that this node had in meshes that it has left. Its stored tasks still carry them. */
  formerIds: string[];
  key: PrivateKey;
  sign(text: string): string;
}

export function identityOf({ key: jwk, formerIds }: z.infer<typeof KeyFile>): Identity {
  const secret = createPrivateKey({ key: jwk, format: 'jwk' });
  const key = privateKeyFromRaw(Buffer.concat([jwk.d, jwk.x].map((part) => Buffer.from(part, 'base64url'))));
  return {
    id: peerIdFromPrivateKey(key).toString(),
    formerIds,
    key,
    sign: (text) => sign(null, Buffer.from(text), secret).toString('base64url'),
  };
}

export function newKey(formerIds: string[] = []): z.infer<typeof KeyFile> {
  return KeyFile.parse({
    version: 1,
    key: generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' }),
    formerIds,
  });
}

export function createIdentity(path: string, formerIds: string[] = []): Identity {
  const file = newKey(formerIds);
  writeAtomically(path, `${JSON.stringify(file)}\n`);
  return identityOf(file);
}

export function loadIdentity(path: string): Identity {
  const text = readText(path);
  if (text === undefined) return createIdentity(path);
  try {
    return identityOf(KeyFile.parse(JSON.parse(text)));
  } catch {
    throw new MeshError(
      'config',
      `${path} is damaged, or from a newer acpmesh. Restore it, or delete it and join the mesh again.`,
    );
  }
}

export function signedBy(id: string, text: string, signature: string): boolean {
  try {
    const x = Buffer.from(peerIdFromString(id).publicKey?.raw ?? []).toString('base64url');
    const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
    return verify(null, Buffer.from(text), key, Buffer.from(signature, 'base64url'));
  } catch {
    return false;
  }
}
