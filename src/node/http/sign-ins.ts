import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { type Database, Stored } from '../../base/database.ts';

const LINK_MS = 5 * 60_000;
const SIGN_IN_MS = 7 * 86_400_000;
const MOST = 100;

/** A page cannot set headers on a WebSocket, so it sends its key as a subprotocol. */
const KEY_PROTOCOL = /(?:^|,)\s*acpmesh\.key\.([\w-]+)/;

const newSecret = () => randomBytes(32).toString('base64url');

/** The browsers that may use the web page. Each has traded a one-time code for a key of its own. */
export class SignIns {
  readonly #token: string;
  readonly #codes = new LRUCache<string, { cwd?: string; expiresAt: number }>({ max: MOST });
  readonly #stored: Stored<{ digest: string; expiresAt: number }[]>;
  readonly #sockets = new Map<Duplex, string>();

  constructor(db: Database, token: string) {
    this.#token = token;
    this.#stored = new Stored(db, 'sign-ins-v1', []);
  }

  offer(cwd?: string): { code: string; expiresAt: number } {
    const [code, expiresAt] = [newSecret(), Date.now() + LINK_MS];
    this.#codes.set(this.#digest(code), { cwd, expiresAt });
    return { code, expiresAt };
  }

  redeem(code: string): { key: string; cwd?: string } | undefined {
    const offered = this.#codes.get(this.#digest(code));
    if (!offered || offered.expiresAt <= Date.now()) return undefined;
    this.#codes.delete(this.#digest(code));
    const key = newSecret();
    this.#keep([...this.#current(), { digest: this.#digest(key), expiresAt: Date.now() + SIGN_IN_MS }].slice(-MOST));
    return { key, cwd: offered.cwd };
  }

  /** When the key stops working, if it works now. */
  expiryOf(key: string): number | undefined {
    const wanted = this.#digest(key);
    return this.#current().find(({ digest }) => digest === wanted)?.expiresAt;
  }

  /** Whether the request opens a signed-in browser's WebSocket, which is then cut when that sign-in ends. */
  admit({ headers, socket }: IncomingMessage): boolean {
    const key = KEY_PROTOCOL.exec(headers['sec-websocket-protocol'] ?? '')?.[1] ?? '';
    const expiresAt = this.expiryOf(key);
    if (expiresAt === undefined) return false;
    const timer = setTimeout(() => socket.destroy(), expiresAt - Date.now()).unref();
    this.#sockets.set(socket, this.#digest(key));
    socket.once('close', () => {
      clearTimeout(timer);
      this.#sockets.delete(socket);
    });
    return true;
  }

  end(key: string): void {
    const ended = this.#digest(key);
    this.#keep(this.#current().filter(({ digest }) => digest !== ended));
  }

  /** Returns how many there were. */
  endAll(): number {
    const { length } = this.#current();
    this.#codes.clear();
    this.#keep([]);
    return length;
  }

  #current() {
    return this.#stored.value.filter(({ expiresAt }) => expiresAt > Date.now());
  }

  #keep(kept: { digest: string; expiresAt: number }[]): void {
    this.#stored.set(kept, { sync: true });
    for (const [socket, held] of this.#sockets) if (!kept.some(({ digest }) => digest === held)) socket.destroy();
  }

  /** Keyed by the node's token, so that replacing the token signs every browser out too. */
  #digest(secret: string): string {
    return createHmac('sha256', this.#token).update(secret).digest('base64url');
  }
}
