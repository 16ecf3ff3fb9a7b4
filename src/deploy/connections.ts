import { abortable } from '../base/async.ts';
import { Engine } from './engine.ts';
import { type Host, localHost } from './host.ts';
import type { Access } from './request.ts';
import { openSshHost } from './ssh/host.ts';
import type { Trust } from './ssh/login.ts';

export interface Lease {
  host: Host;
  release(): void;
}

export type Login = Omit<Trust, 'hostKeys'> & { signal: AbortSignal; hostKeys?: string[] };

/** Shares one connection to a host among its users, so that a tunnel needs no second login. */
export class Connections {
  readonly #open = new Map<string, { host: Host; users: number }>();

  async lease(access: Access, { signal, hostKeys = [], ...trust }: Login): Promise<Lease> {
    const key = JSON.stringify([access.target, access.sshConfig]);
    let entry = this.#open.get(key);
    if (!entry || entry.host.closed.aborted) {
      const trusted = { ...trust, hostKeys: [...hostKeys, ...access.hostKeys] };
      entry = { host: access.target === 'local' ? localHost() : await openSshHost(access, trusted, signal), users: 0 };
      this.#open.set(key, entry);
    }
    const shared = entry;
    shared.users++;
    const release = () => {
      if (--shared.users > 0) return;
      shared.host.close();
      if (this.#open.get(key) === shared) this.#open.delete(key);
    };
    return { host: shared.host, release };
  }

  async withEngine<T>(access: Access, login: Login, work: (engine: Engine) => Promise<T>): Promise<T> {
    const { host, release } = await this.lease(access, login);
    try {
      return await work(await abortable(Engine.on(host, access), login.signal));
    } finally {
      release();
    }
  }
}
