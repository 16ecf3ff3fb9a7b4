// The benchmark's baseline: a relay built on the official ACP SDK. It has no encryption, journal or routing.
//   sdk-relay serve PORT ws://NEXT/acp | COMMAND [ARG...]   one hop; prints its URL when ready
//   sdk-relay stdio ws://NEXT/acp                           the client's end
import { spawn } from 'node:child_process';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable, Writable } from 'node:stream';
import { type AgentConnection, agent, client, ndJsonStream, type Stream } from '@agentclientprotocol/sdk';
import { createNodeWebSocketUpgradeHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import { WebSocket, WebSocketServer } from 'ws';

const overPipes = (output: Writable, input: Readable) => ndJsonStream(Writable.toWeb(output), Readable.toWeb(input));

function open([target, ...args]: string[]): Stream {
  if (!target) throw new Error('name the next hop: a ws:// URL or a command');
  if (target.startsWith('ws://')) return createWebSocketStream(target, { WebSocket });
  const child = spawn(target, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  return overPipes(child.stdin, child.stdout);
}

function relayTo(next: string[]) {
  let downstream: AgentConnection;
  const upstream = client({ name: 'sdk-relay' })
    .onNotification('session/update', ({ params }) => downstream.client.notify('session/update', params))
    .connect(open(next));
  return agent({ name: 'sdk-relay' })
    .onConnect((connection) => {
      downstream = connection;
    })
    .onRequest('initialize', ({ params }) => upstream.agent.request('initialize', params))
    .onRequest('session/new', ({ params }) => upstream.agent.request('session/new', params))
    .onRequest('session/prompt', ({ params }) => upstream.agent.request('session/prompt', params))
    .onRequest('session/close', ({ params }) => upstream.agent.request('session/close', params));
}

function serve([port, ...next]: string[]): void {
  const server = new AcpServer({ createAgent: () => relayTo(next) });
  const http = createServer()
    .on('upgrade', createNodeWebSocketUpgradeHandler(server, new WebSocketServer({ noServer: true })))
    .listen(Number(port), '127.0.0.1', () => console.log(`ws://127.0.0.1:${(http.address() as AddressInfo).port}/acp`));
}

const [mode, ...args] = process.argv.slice(2);
if (mode === 'stdio') relayTo(args).connect(overPipes(process.stdout, process.stdin));
else serve(args);
