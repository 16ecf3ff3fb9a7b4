import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { ignore } from '../base/async.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import type { Connections, Lease } from './connections.ts';
import { Containers } from './containers.ts';
import { Engine } from './engine.ts';
import { inContainer } from './layout.ts';
import { quoted } from './plan.ts';
import type { Prompter } from './prompter.ts';
import type { Deployment, Revision } from './store.ts';

/** Hosts ban an address that keeps failing to log in. */
export const REFUSED_PAUSE_MS = 600_000;

/** SSH_OPEN_ADMINISTRATIVELY_PROHIBITED */
const PROHIBITED = 1;

export const isRefusal = (error: unknown): boolean => codeOf(error) === 'ssh_login' || codeOf(error) === 'host_key';

/** A loopback port that leads to a container's link port over SSH. The mesh's redialling is what restores it. */
export class Tunnel {
  readonly revision: Revision;
  readonly #deployment: Deployment;
  readonly #connections: Connections;
  readonly #prompter: Prompter;
  readonly #closed = new AbortController();
  readonly #server: Server = createServer({ noDelay: true }, (socket) => void this.#carry(socket));
  readonly #listening = once(this.#server.listen(0, '127.0.0.1'), 'listening');
  #lease?: Lease;
  #opening?: Promise<string>;
  #refusal?: { error: MeshError; at: number };

  constructor(deployment: Deployment, revision: Revision, connections: Connections, prompter: Prompter) {
    this.#deployment = deployment;
    this.revision = revision;
    this.#connections = connections;
    this.#prompter = prompter.unattended();
    // Whoever connects still has to prove a member's key to the node at the far end.
    this.#server.maxConnections = 8;
  }

  open(): Promise<string> {
    this.#opening ??= this.#logIn().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  close(): void {
    this.#closed.abort();
    this.#server.close();
    this.#lease?.release();
    this.#lease = undefined;
  }

  async #logIn(): Promise<string> {
    if (this.#refusal && Date.now() - this.#refusal.at < REFUSED_PAUSE_MS) throw this.#refusal.error;
    if (!this.#lease || this.#lease.host.closed.aborted) {
      const { access, name } = this.#deployment;
      const lease = await this.#connections
        .lease(access, { prompter: this.#prompter, signal: this.#closed.signal })
        .catch((cause: unknown) => {
          if (!isRefusal(cause)) throw cause;
          const error = new MeshError(
            'ssh_login',
            `${messageOf(cause)} To log in: acpmesh deployments connect ${quoted(name)}`,
          );
          this.#refusal = { error, at: Date.now() };
          throw error;
        });
      this.#lease?.release();
      this.#lease = lease;
      if (this.#closed.signal.aborted) this.close();
    }
    await this.#listening;
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  async #carry(socket: Socket): Promise<void> {
    socket.on('error', ignore);
    const far = await this.#farEnd().catch(ignore);
    if (!far || socket.destroyed) return void [socket, far].map((end) => end?.destroy());
    for (const [from, to] of [
      [socket, far],
      [far, socket],
    ] as const)
      from.once('close', () => to.destroy()).pipe(to);
  }

  async #farEnd(): Promise<Duplex | undefined> {
    const host = this.#lease?.host;
    return host?.port(this.revision.port).catch(async (error: unknown) => {
      // An sshd that forwards nothing still lets the engine run a pipe in the container.
      if ((error as { reason?: number }).reason !== PROHIBITED) throw error;
      const engine = await Engine.on(host, this.#deployment.access);
      const container = await new Containers(engine, this.#deployment).idOf(this.revision.id);
      return (await engine.exec(container, inContainer('link'))).stream;
    });
  }
}
