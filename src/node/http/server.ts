import type { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import type { Duplex } from 'node:stream';
import { webSocketChannel } from '../../acp/websocket-channel.ts';
import { ignore } from '../../base/async.ts';
import { type Database, Stored } from '../../base/database.ts';
import { codeOf, messageOf } from '../../base/errors.ts';
import { LINK_LIMITS } from '../../base/limits.ts';
import { listenOnKeptPort } from '../../base/ports.ts';
import { formatAddress } from '../../mesh/addresses.ts';
import { SessionDefaults } from '../acp/session.ts';
import { serveOwner } from '../serve.ts';
import type { Services } from '../services.ts';
import { foreignness, lackOfToken, loadToken, type Refusal } from './guard.ts';
import { type Handler, queryOptions, type Route } from './route.ts';
import { routes } from './routes.ts';

const CODES = { 400: 'usage', 401: 'unauthorized', 403: 'forbidden', 404: 'not_found', 500: 'internal' };
const NOT_FOUND: Refusal = { status: 404, message: 'There is nothing at this path.' };

interface Site {
  node: Services;
  token: string;
  certificate?: X509Certificate;
  handlers: Map<Route, Handler | Promise<Handler>>;
}

const urlOf = (request: IncomingMessage) => new URL(`http://node${request.url?.startsWith('/') ? request.url : '/'}`);
const bodyOf = ({ status, message }: Refusal) => JSON.stringify({ error: { code: CODES[status], message } });
const failure = (error: unknown): Refusal => ({
  status: codeOf(error) === 'usage' ? 400 : 500,
  message: messageOf(error),
});

async function respond(site: Site, request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  const refuse = (refusal: Refusal) => {
    if (response.headersSent) return response.destroy();
    const challenge = refusal.status === 401 && { 'www-authenticate': 'Bearer' };
    return response
      .writeHead(refusal.status, { 'content-type': 'application/json', ...challenge })
      .end(bodyOf(refusal));
  };
  const url = urlOf(request);
  const route = routes[url.pathname] ?? routes['*'];
  const refusal =
    foreignness(request, site.certificate) ?? (route?.open ? undefined : lackOfToken(request, site.token));
  if (refusal || !route) return refuse(refusal ?? NOT_FOUND);
  // The SDKs cannot make a `Request` of it, and would answer 500.
  if (request.method === 'TRACE') return refuse({ status: 400, message: 'TRACE is not served.' });
  try {
    const handler = site.handlers.get(route) ?? route.load(site.node);
    site.handlers.set(route, handler);
    return await (await handler)(request, response, url);
  } catch (error) {
    return refuse(failure(error));
  }
}

async function upgrade(site: Site, request: IncomingMessage, socket: Duplex, head: Buffer): Promise<unknown> {
  socket.on('error', ignore);
  const refuse = (refusal: Refusal) =>
    socket.end(
      `HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status]}\r\nconnection: close\r\n\r\n${bodyOf(refusal)}`,
    );
  const url = urlOf(request);
  const refusal =
    foreignness(request, site.certificate) ??
    (site.node.signIns.admit(request) ? undefined : lackOfToken(request, site.token));
  if (refusal || url.pathname !== '/acp') return refuse(refusal ?? NOT_FOUND);
  try {
    const defaults = queryOptions(SessionDefaults, url);
    const { WebSocketServer } = await import('ws');
    const server = new WebSocketServer({ noServer: true, maxPayload: LINK_LIMITS.bytes });
    return server.handleUpgrade(request, socket, head, (client) =>
      serveOwner(site.node, webSocketChannel(client), defaults),
    );
  } catch (error) {
    return refuse(failure(error));
  }
}

/** A client checks the certificate against the name in the URL, so the URL uses one that is in it. */
function hostFor(host: string, certificate?: X509Certificate): string {
  if (!certificate || certificate.checkIP(host)) return host;
  const names = (certificate.subjectAltName ?? '').split(', ').map((name) => name.replace(/^(DNS|IP Address):/, ''));
  return names.find((name) => isIP(name) || /^[\w.-]+$/.test(name)) ?? host;
}

export async function listenHttp(node: Services, db: Database): Promise<{ server: Server; url: string }> {
  const { http } = node.config;
  const { server, certificate } = http.tls
    ? (await import('./tls.ts')).secureServer(http.tls, node.home.dir)
    : { server: createServer(), certificate: undefined };
  const site: Site = { node, token: loadToken(node.home.token), certificate, handlers: new Map() };
  server.on('request', (request, response) => void respond(site, request, response));
  server.on('upgrade', (request, socket, head) => void upgrade(site, request, socket, head));
  const port = await listenOnKeptPort('http', http, new Stored(db, 'http-port', 0), async (wanted) => {
    await once(server.listen(wanted, http.host), 'listening');
    return (server.address() as AddressInfo).port;
  });
  return { server, url: `${certificate ? 'https' : 'http'}://${formatAddress(hostFor(http.host, certificate), port)}` };
}
