import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { webSocketChannel } from '../../acp/websocket-channel.ts';
import { ignore } from '../../base/async.ts';
import { type Database, Stored } from '../../base/database.ts';
import { messageOf } from '../../base/errors.ts';
import { LINK_LIMITS } from '../../base/limits.ts';
import { listenOnKeptPort } from '../../base/ports.ts';
import { validate } from '../../base/validate.ts';
import { formatAddress } from '../../mesh/addresses.ts';
import { SessionDefaults } from '../acp/session.ts';
import { serveOwner } from '../serve.ts';
import type { Services } from '../services.ts';
import { loadToken, refusalOf } from './guard.ts';

const CODES: Record<number, string> = { 400: 'usage', 401: 'unauthorized', 403: 'forbidden', 404: 'not_found' };
const NOT_FOUND = { status: 404, message: 'There is nothing at this path.' };

const urlOf = (request: IncomingMessage) => new URL(`http://node${request.url?.startsWith('/') ? request.url : '/'}`);
const bodyOf = (status: number, message: string) => JSON.stringify({ error: { code: CODES[status], message } });

function respond(request: IncomingMessage, response: ServerResponse, token: string): void {
  const refusal = refusalOf(request, token) ?? (urlOf(request).pathname === '/healthz' ? undefined : NOT_FOUND);
  const challenge = refusal?.status === 401 && { 'www-authenticate': 'Bearer' };
  response.writeHead(refusal?.status ?? 200, { 'content-type': 'application/json', ...challenge });
  response.end(refusal ? bodyOf(refusal.status, refusal.message) : '{"ok":true}');
}

async function upgrade(node: Services, request: IncomingMessage, socket: Duplex, head: Buffer, token: string) {
  socket.on('error', ignore);
  const refuse = ({ status, message }: { status: number; message: string }) =>
    socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\n${bodyOf(status, message)}`);
  const url = urlOf(request);
  const refusal = refusalOf(request, token) ?? (url.pathname === '/acp' ? undefined : NOT_FOUND);
  if (refusal) return refuse(refusal);
  try {
    const { timeout, ...query } = Object.fromEntries(url.searchParams);
    const defaults = validate(SessionDefaults, { ...query, timeout: timeout && Number(timeout) }, 'query');
    const { WebSocketServer } = await import('ws');
    new WebSocketServer({ noServer: true, maxPayload: LINK_LIMITS.bytes }).handleUpgrade(
      request,
      socket,
      head,
      (client) => {
        serveOwner(node, webSocketChannel(client), defaults);
      },
    );
  } catch (error) {
    refuse({ status: 400, message: messageOf(error) });
  }
}

export async function listenHttp(node: Services, db: Database): Promise<{ server: Server; url: string }> {
  const { http } = node.config;
  const token = loadToken(node.home.token);
  const server = createServer((request, response) => respond(request, response, token));
  server.on('upgrade', (request, socket, head) => void upgrade(node, request, socket, head, token));
  const port = await listenOnKeptPort('http', http, new Stored(db, 'http-port', 0), async (wanted) => {
    await once(server.listen(wanted, http.host), 'listening');
    return (server.address() as AddressInfo).port;
  });
  return { server, url: `http://${formatAddress(http.host, port)}` };
}
