import { createHash } from 'node:crypto';
import { lstatSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { MeshError } from './errors.ts';

/** macOS allows the shortest socket path of the systems that we run on. */
const SOCKET_PATH_BYTES = 103;

/** Where one node keeps its files. */
export interface Home {
  dir: string;
  config: string;
  key: string;
  token: string;
  database: string;
  /** Git objects of the trees that were sent from here, and of their results. */
  stores: string;
  logs: string;
  log: string;
  socket: string;
}

export function homeAt(path = process.env.ACPMESH_HOME || join(homedir(), '.acpmesh')): Home {
  const dir = resolve(path);
  return {
    dir,
    config: join(dir, 'config.yaml'),
    key: join(dir, 'key.json'),
    token: join(dir, 'token'),
    database: join(dir, 'acpmesh.db'),
    stores: join(dir, 'stores'),
    logs: join(dir, 'logs'),
    log: join(dir, 'logs', 'node.log'),
    socket: socketPath(dir),
  };
}

function socketPath(dir: string): string {
  const inHome = join(dir, 'node.sock');
  if (process.getuid && Buffer.byteLength(inHome) <= SOCKET_PATH_BYTES) return inHome;
  const name = createHash('sha256').update(dir).digest('hex').slice(0, 24);
  if (!process.getuid) return `\\\\.\\pipe\\acpmesh-${name}`;

  // Not $TMPDIR: the node and its clients must agree on the path whatever their environments.
  const shared = `/tmp/acpmesh-${process.getuid()}`;
  mkdirSync(shared, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(shared);
  if (uid !== process.getuid() || mode & 0o077) {
    throw new MeshError('config', `${shared} is not private to you. Remove it, or use a shorter ACPMESH_HOME.`);
  }
  return join(shared, `${name}.sock`);
}
