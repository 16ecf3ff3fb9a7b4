import { ignore, poll, within } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import { Address, formatAddress, localHosts } from '../mesh/addresses.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Connections } from './connections.ts';
import type { Host } from './host.ts';
import type { Prompter } from './prompter.ts';
import type { Deployment, Revision } from './store.ts';
import { Tunnel } from './tunnel.ts';

const PROBE_MS = 2000;
const LINK_MS = 20_000;

export function publishedAddresses({ address }: Host, { port, spec }: Pick<Revision, 'port' | 'spec'>): string[] {
  const outer = spec.tunnel ? [] : address ? [address] : localHosts('0.0.0.0');
  const hosts = new Set(address ? outer : ['127.0.0.1', ...outer]);
  return [...hosts].map((host) => formatAddress(host, port)).filter((one) => Address.safeParse(one).success);
}

/** Tells the mesh how to reach deployed nodes: at their published ports, or through tunnels. */
export class Reach {
  readonly #mesh: Mesh;
  readonly #connections: Connections;
  readonly #tunnels = new Map<string, Tunnel>();

  constructor(mesh: Mesh, connections: Connections) {
    this.#mesh = mesh;
    this.#connections = connections;
  }

  /** Whether that node itself answers at one of the addresses. */
  async answers(nodeId: string, addresses: string[]): Promise<boolean> {
    const dial = this.#mesh.network.transport.dial(addresses, nodeId).then(({ wire }) => {
      wire.close();
      return true;
    }, ignore);
    return (await within(PROBE_MS, dial)) === true;
  }

  /** With no revision, forgets the way. `prompter` remembers what the tunnel needs to log in again. */
  route(deployment: Deployment, revision: Revision | undefined, prompter: Prompter): void {
    const { nodeId } = deployment;
    if (!nodeId) return;
    const old = this.#tunnels.get(nodeId);
    if (old && old.revision.id === revision?.id && revision.tunnel && this.#mesh.link(nodeId)) return;
    this.#tunnels.delete(nodeId);
    this.#mesh.network.tunnels.delete(nodeId);
    if (revision?.tunnel) {
      const tunnel = new Tunnel(deployment, revision, this.#connections, prompter);
      this.#tunnels.set(nodeId, tunnel);
      this.#mesh.network.tunnels.set(nodeId, () => tunnel.open());
      // At once, while the connection that was just used is still there to share.
      tunnel.open().catch(ignore);
    }
    old?.close();
    if (!revision) return;
    this.#mesh.record(nodeId, revision.addresses);
    this.#mesh.network.hurry(nodeId);
  }

  async linked(nodeId: string, name: string, signal: AbortSignal): Promise<void> {
    await poll(LINK_MS, () => signal.aborted || this.#mesh.link(nodeId));
    signal.throwIfAborted();
    if (this.#mesh.link(nodeId)) return;
    const why = this.#mesh.peers().find(({ id }) => id === nodeId)?.problem ?? 'no answer';
    throw new MeshError('unhealthy', `${name} is running, but no link to it came up (${why}).`);
  }
}
