import { createHash, randomBytes, timingSafeEqual, type X509Certificate } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { readText, writeAtomically } from '../../base/files.ts';

export interface Refusal {
  status: 400 | 401 | 403 | 404 | 500;
  message: string;
}

export function loadToken(path: string): string {
  const token = readText(path)?.trim();
  if (token) return token;
  writeAtomically(path, `${randomBytes(32).toString('base64url')}\n`);
  return loadToken(path);
}

const digest = (text: string) => createHash('sha256').update(text).digest();

const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i;
const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1)$/i;

/**
 * A page in the user's browser can reach loopback too: `Origin` gives it away, and `Host` does under DNS rebinding.
 * With TLS, the names in the certificate are this node's too.
 */
export function foreignness({ headers }: IncomingMessage, certificate?: X509Certificate): Refusal | undefined {
  const { host = '', origin } = headers;
  const [, ipv6, name = ipv6 ?? ''] = HOST.exec(host) ?? [];
  const certified = name !== '' && (isIP(name) ? certificate?.checkIP(name) : certificate?.checkHost(name));
  if (!LOOPBACK.test(name) && !certified) return { status: 403, message: 'This Host is not allowed.' };
  if (origin === undefined || origin === `${certificate ? 'https' : 'http'}://${host}`) return undefined;
  return { status: 403, message: 'This Origin is not allowed.' };
}

export const bearerOf = ({ headers }: IncomingMessage): string =>
  /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

export function lackOfToken(request: IncomingMessage, token: string): Refusal | undefined {
  if (timingSafeEqual(digest(bearerOf(request)), digest(token))) return undefined;
  return { status: 401, message: 'Send "Authorization: Bearer TOKEN". Get the token with: acpmesh token' };
}
