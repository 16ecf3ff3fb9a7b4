import { createHash, randomBytes } from 'node:crypto';
import * as z from 'zod';
import { type Database, Stored } from '../base/database.ts';
import { MeshError } from '../base/errors.ts';
import { Addresses } from './addresses.ts';
import { NodeId } from './identity.ts';
import type { Role } from './records.ts';

const PREFIX = 'acpmesh1_';
const MAX_OUTSTANDING = 1000;

const Token = z.tuple([NodeId, z.string().max(64), Addresses]);

export interface Invitation {
  inviter: string;
  secret: string;
  addresses: string[];
}

export const encodeToken = ({ inviter, secret, addresses }: Invitation): string =>
  PREFIX + Buffer.from(JSON.stringify([inviter, secret, addresses])).toString('base64url');

export function decodeToken(token: string): Invitation {
  // Terminals and chat programs wrap long lines.
  const text = token.replace(/\s/g, '');
  if (/^acpmesh(?!1_)\d+_/.test(text)) {
    throw new MeshError('version_mismatch', 'This invite is from a newer acpmesh. Upgrade this machine.');
  }
  try {
    const body = text.startsWith(PREFIX) ? text.slice(PREFIX.length) : '';
    const [inviter, secret, addresses] = Token.parse(JSON.parse(Buffer.from(body, 'base64url').toString()));
    return { inviter, secret, addresses };
  } catch {
    throw new MeshError('usage', `That is not a whole invite. Copy all of what "acpmesh invite" prints.`);
  }
}

interface Outstanding {
  digest: string;
  role: Role;
  expiresAt: number;
  uses: number;
  /** A joiner whose answer was lost may ask again. */
  usedBy: string[];
}

const digestOf = (secret: string) => createHash('sha256').update(secret).digest('base64url');

/** The invites that this node has given out. Only digests of their secrets are stored. */
export class Invites {
  readonly #stored: Stored<Outstanding[]>;

  constructor(db: Database) {
    this.#stored = new Stored<Outstanding[]>(db, 'invites', []);
  }

  issue(role: Role, uses: number, expiresAt: number): string {
    if (this.#live().length >= MAX_OUTSTANDING) {
      throw new MeshError('too_large', `${MAX_OUTSTANDING} invites are open. Wait for some to expire.`);
    }
    const secret = randomBytes(18).toString('base64url');
    this.#stored.set([...this.#live(), { digest: digestOf(secret), role, expiresAt, uses, usedBy: [] }]);
    return secret;
  }

  redeem(secret: string, node: string): Role {
    const live = this.#live();
    const invite = live.find(({ digest }) => digest === digestOf(secret));
    if (invite?.usedBy.includes(node)) return invite.role;
    if (!invite || invite.usedBy.length >= invite.uses) {
      throw new MeshError('bad_invite', 'The invite has expired or been used. Make a new one with: acpmesh invite');
    }
    const used = { ...invite, usedBy: [...invite.usedBy, node] };
    this.#stored.set(live.map((other) => (other === invite ? used : other)));
    return invite.role;
  }

  clear(): void {
    this.#stored.set([]);
  }

  #live(): Outstanding[] {
    return this.#stored.value.filter(({ expiresAt }) => expiresAt > Date.now());
  }
}
