import { type Database, Stored } from '../base/database.ts';
import { MeshError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import type { Spec } from './plan.ts';
import type { Access } from './request.ts';

/** A container that has proved itself. */
export interface Revision {
  id: string;
  spec: Spec;
  image: string;
  imageId: string;
  port: number;
  addresses: string[];
  tunnel: boolean;
}

export interface Deployment {
  /** Labels its containers. */
  id: string;
  name: string;
  /** The name of the first replica, on each of the others. */
  replicaOf?: string;
  access: Access;
  nodeId?: string;
  live?: Revision;
  /** Stored before the host is touched, and cleared once it holds `live` and nothing else. */
  dirty: boolean;
  /** Its volume has held a working node, so only a purge deletes it. Without `live`, the node was removed. */
  keepsVolume: boolean;
}

const MAX_DEPLOYMENTS = 1000;

export class DeploymentStore {
  readonly #stored: Stored<{ version: 1; all: Deployment[] }>;

  constructor(db: Database) {
    this.#stored = new Stored(db, 'deployments', { version: 1, all: [] as Deployment[] });
  }

  get all(): Deployment[] {
    return this.#stored.value.all;
  }

  find(name: string): Deployment | undefined {
    return this.all.find((one) => one.name.toLowerCase() === name.toLowerCase());
  }

  get(name: string): Deployment {
    const found = this.find(name);
    if (!found) throw this.#notFound(name);
    return found;
  }

  /** A deployment that has a container. */
  live(name: string): Deployment & { live: Revision } {
    const found = this.find(name);
    if (!found?.live) throw this.#notFound(name);
    return { ...found, live: found.live };
  }

  /** The names of the running replicas that were numbered after `name`. */
  replicasOf(name: string): string[] {
    return this.all.flatMap((one) => (one.live && one.replicaOf?.toLowerCase() === name.toLowerCase() ? one.name : []));
  }

  save(deployment: Deployment): Deployment {
    const others = this.all.filter(({ id }) => id !== deployment.id);
    if (others.length >= MAX_DEPLOYMENTS) {
      throw new MeshError('too_large', `This node has ${MAX_DEPLOYMENTS} deployments. Remove some with --purge.`);
    }
    this.#set([...others, deployment].sort((a, b) => (a.name < b.name ? -1 : 1)));
    return deployment;
  }

  delete({ id }: Deployment): void {
    this.#set(this.all.filter((one) => one.id !== id));
  }

  #notFound(name: string): MeshError {
    const hint = suggest(
      name,
      this.all.flatMap((one) => (one.live ? one.name : [])),
    );
    return new MeshError('not_found', `There is no deployment "${name}".${hint} List them with: acpmesh deployments`);
  }

  #set(all: Deployment[]): void {
    this.#stored.set({ version: 1, all }, { sync: true });
  }
}
