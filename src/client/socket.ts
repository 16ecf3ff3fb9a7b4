import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import type { Home } from '../base/home.ts';

/** A connection to the node that runs in `home`. */
export async function openSocket(home: Home): Promise<Socket> {
  const socket = connect(home.socket);
  try {
    await once(socket, 'connect');
    return socket;
  } catch (cause) {
    const absent = codeOf(cause) === 'ENOENT' || codeOf(cause) === 'ECONNREFUSED';
    const message = absent
      ? `No node is running in ${home.dir}. Start it with: acpmesh up`
      : `Cannot reach the node: ${messageOf(cause)}`;
    throw new MeshError('not_running', message, { cause });
  }
}
