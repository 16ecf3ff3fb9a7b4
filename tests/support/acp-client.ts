import { spawn } from 'node:child_process';
import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import { createWebSocketStream } from '@agentclientprotocol/sdk/experimental/ws-client';
import { WebSocket } from 'ws';
import { checked } from './acp-schema.ts';
import { onStop } from './nodes.ts';

export const tokenOf = async (node) => (await node.run(['token'])).stdout.trim();

/** Ways for the official SDK to reach a node. `options` are the same as flags and as a query. */
export const transports = {
  async stdio(node, options) {
    const flags = Object.entries(options).map(([name, value]) =>
      name === 'permissions' ? `--${value}` : `--${name}=${value}`,
    );
    const [command, ...args] = node.argv('acp', ...flags);
    const child = spawn(command, args, { env: node.env, cwd: node.cwd, stdio: ['pipe', 'pipe', 'ignore'] });
    onStop(() => child.kill());
    return acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  },
  async websocket(node, options) {
    const url = `${node.url.replace('http', 'ws')}/acp?${new URLSearchParams(options)}`;
    return createWebSocketStream(url, { WebSocket, headers: { Authorization: `Bearer ${await tokenOf(node)}` } });
  },
  async http(node, options) {
    const url = `${node.url}/acp?${new URLSearchParams(options)}`;
    return createHttpStream(url, { headers: { Authorization: `Bearer ${await tokenOf(node)}` } });
  },
};

/** An initialized client from the official SDK, which keeps every update that it gets, and checks every message. */
export async function sdkClient(stream, onPermission) {
  const updates = [];
  const connection = acp
    .client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => ({ outcome: await onPermission(params) }))
    .connect(checked(await stream));
  onStop(() => connection.close());
  const { agent } = connection;
  const info = await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });
  return {
    agent,
    info,
    updates,
    close: () => connection.close(),
    prompt: (sessionId, text) => agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    text: (kind = 'agent_message_chunk') =>
      updates.flatMap((update) => (update.sessionUpdate === kind ? update.content.text : [])).join(''),
  };
}
