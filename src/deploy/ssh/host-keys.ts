import { createHash, createHmac, randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ServerHostKeyAlgorithm } from 'ssh2';
import { codeOf, MeshError } from '../../base/errors.ts';
import { readText } from '../../base/files.ts';
import { quoted } from '../plan.ts';
import { openSsh, type SshConfig } from './config.ts';

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'rsa-sha2-512',
  'rsa-sha2-256',
];

export interface KnownKey {
  file: string;
  key: Buffer;
  revoked: boolean;
}

const typeOf = (key: Buffer) => key.toString('latin1', 4, 4 + key.readUInt32BE(0));

export const fingerprintOf = (key: Buffer): string =>
  `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=$/, '')}`;

export async function knownKeys({ knownAs, userKnownHosts, globalKnownHosts }: SshConfig): Promise<KnownKey[]> {
  const search = async (file: string) => {
    const found = await openSsh('ssh-keygen', ['-F', knownAs, '-f', file]).catch((error: unknown) => {
      if (codeOf(error) === 1) return '';
      throw error;
    });
    return [...found.matchAll(/^[ \t]*(@revoked\s+)?[^#@\s]\S*\s+\S+\s+(AAAA[\w+/=]{8,})/gm)].map(
      ([, revoked, key = '']) => ({ file, key: Buffer.from(key, 'base64'), revoked: Boolean(revoked) }),
    );
  };
  return (await Promise.all([...userKnownHosts, ...globalKnownHosts].filter(existsSync).map(search))).flat();
}

/** The kinds on record first. A host that offered another kind would seem to have changed its key. */
export function algorithmsFor(known: KnownKey[]): ServerHostKeyAlgorithm[] {
  const types = known.filter(({ revoked }) => !revoked).map(({ key }) => typeOf(key));
  const isKnown = (algorithm: string) => Number(types.includes(algorithm.startsWith('rsa-') ? 'ssh-rsa' : algorithm));
  return ALGORITHMS.toSorted((a, b) => isKnown(b) - isKnown(a));
}

/** Whether `key` is on record. Throws if the record says that it must not be trusted. */
export function isOnRecord({ alias, knownAs }: SshConfig, known: KnownKey[], key: Buffer): boolean {
  const revoked = known.find((entry) => entry.revoked && entry.key.equals(key));
  if (revoked) {
    throw new MeshError(
      'host_key',
      `${alias} offers the host key ${fingerprintOf(key)}, which ${revoked.file} revokes.`,
    );
  }
  const valid = known.filter((entry) => !entry.revoked);
  if (valid.some((entry) => entry.key.equals(key))) return true;
  const old = valid.find((entry) => typeOf(entry.key) === typeOf(key)) ?? valid[0];
  if (!old) return false;
  throw new MeshError(
    'host_key',
    `The host key of ${alias} has changed: it offers ${fingerprintOf(key)}, but ${old.file} has ${fingerprintOf(old.key)}. ` +
      `Someone may be in between. If you expected the change, run: ssh-keygen -R ${quoted(knownAs)} -f ${quoted(old.file)}`,
  );
}

export function record({ knownAs, hashKnownHosts, userKnownHosts: [file] }: SshConfig, key: Buffer): void {
  if (!file) return;
  const salt = randomBytes(20);
  const hashed = `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(knownAs).digest('base64')}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const gap = /[^\n]$/.test(readText(file) ?? '') ? '\n' : '';
    appendFileSync(file, `${gap}${hashKnownHosts ? hashed : knownAs} ${typeOf(key)} ${key.toString('base64')}\n`);
  } catch {
    // The deployment keeps the fingerprint too.
  }
}
