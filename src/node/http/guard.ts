import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { readText, writeAtomically } from '../../base/files.ts';

export interface Refusal {
  status: 401 | 403;
  message: string;
}

export function loadToken(path: string): string {
  const token = readText(path)?.trim();
  if (token) return token;
  writeAtomically(path, `${randomBytes(32).toString('base64url')}\n`);
  return loadToken(path);
}

const digest = (text: string) => createHash('sha256').update(text).digest();

const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;

/** A page in the user's browser can reach loopback too: `Origin` gives it away, and `Host` does under DNS rebinding. */
export function refusalOf({ headers }: IncomingMessage, token: string): Refusal | undefined {
  const { host = '', origin, authorization = '' } = headers;
  if (!LOOPBACK_HOST.test(host)) return { status: 403, message: 'This Host is not allowed.' };
  if (origin !== undefined && origin !== `http://${host}`)
    return { status: 403, message: 'This Origin is not allowed.' };
  if (timingSafeEqual(digest(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? ''), digest(token))) return undefined;
  return { status: 401, message: 'Send "Authorization: Bearer TOKEN". Get the token with: acpmesh token' };
}
