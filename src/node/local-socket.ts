import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { LineChannel } from '../acp/channel.ts';
import { serveOwner } from './serve.ts';
import type { Services } from './services.ts';

/** Whoever can open the socket is the owner, so it is never accessible to others, even for a moment. */
export async function listenLocally(node: Services): Promise<Server> {
  // This node holds the database's lock, so a socket that is already there is a dead node's.
  if (process.platform !== 'win32') rmSync(node.home.socket, { force: true });
  const server = createServer({ allowHalfOpen: true }, (socket) => serveOwner(node, new LineChannel(socket, socket)));
  const umask = process.umask(0o177);
  server.listen(node.home.socket);
  process.umask(umask);
  await once(server, 'listening');
  return server;
}
