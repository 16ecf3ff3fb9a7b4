import { once } from 'node:events';
import { createServer } from 'node:http';
import * as acp from '@agentclientprotocol/sdk';
import { createNodeHttpHandler, createNodeWebSocketUpgradeHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { repository } from '../support/git.ts';
import { onStop, startNode } from '../support/nodes.ts';

/** An agent that echoes, served by the SDK's own server. It remembers its sessions across restarts. */
async function serve(seen, port = 0) {
  const agent = acp
    .agent({ name: 'echo' })
    .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }))
    .onRequest('session/new', ({ params }) => ({ sessionId: `s${seen.push(params.cwd)}` }))
    .onRequest('session/load', ({ params }) => seen.push(params.sessionId) && {})
    .onRequest('session/prompt', async ({ params: { sessionId, prompt }, client }) => {
      await client.notify('session/update', {
        sessionId,
        update: { sessionUpdate: 'agent_message_chunk', content: prompt[0] },
      });
      return { stopReason: 'end_turn' };
    });
  const served = new AcpServer({ agent });
  const [handle, upgrade] = [
    createNodeHttpHandler(served),
    createNodeWebSocketUpgradeHandler(served, new WebSocketServer({ noServer: true })),
  ];
  const isAllowed = (request) => request.headers.authorization === 'Bearer letmein';
  const sockets = [];
  const server = createServer((request, response) =>
    isAllowed(request) ? handle(request, response) : response.writeHead(401).end(),
  )
    .on('upgrade', (request, socket, head) =>
      isAllowed(request) ? upgrade(request, socket, head) : socket.end('HTTP/1.1 401 No\r\n\r\n'),
    )
    .on('connection', (socket) => sockets.push(socket));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onStop(stop);
  return { port: server.address().port, stop };
}

test.each(['ws', 'http'])(
  'an agent at a %s URL takes every kind of work, gets no files, and is found again',
  async (scheme) => {
    const seen = [];
    const { port, stop } = await serve(seen);
    const url = `${scheme}://127.0.0.1:${port}/acp`;
    // biome-ignore lint/suspicious/noTemplateCurlyInString: the config's own syntax
    const headers = { Authorization: 'Bearer ${TOKEN}' };
    const node = await startNode(
      'hub',
      { agents: { far: { url, headers, cwd: '/srv' }, locked: { url } } },
      { env: { TOKEN: 'letmein' } },
    );
    const health = async () => (await (await node.api()).agents()).agents;
    await expect
      .poll(health)
      .toMatchObject([{ health: 'healthy' }, { health: 'failing', problem: expect.stringContaining('401') }]);

    const cwd = repository({ 'a.txt': 'a' });
    const pinned = await node.run(['delegate', '--to', 'hub/far', 'hello'], { cwd });
    expect([pinned.stdout, pinned.stderr, seen]).toEqual([
      'hello\n',
      expect.stringContaining('is sent no files'),
      ['/srv'],
    ]);
    const { id, agent } = await node.json('delegate', 'pooled');
    expect(agent).toBe('far');
    expect((await node.json('fanout', 'all')).results).toMatchObject([{ text: 'all' }]);
    expect((await node.json('debate', '--rounds', '1', '--no-moderator', 'Yes?')).rounds[0].turns).toMatchObject(
      Array(2).fill({ agent: 'far', state: 'completed' }),
    );

    stop();
    expect((await node.json('delegate', '--to', 'hub/far', 'x')).error.message).toContain('nothing is listening');
    await serve(seen, port);
    await expect.poll(health, { timeout: 45_000 }).toMatchObject([{ health: 'healthy' }, {}]);
    expect([(await node.json('send', id, 'again')).text, seen.at(-1)]).toEqual(['again', 's2']);
  },
);

test('a server that never finishes its handshake only makes the agent unhealthy', async () => {
  const server = createServer().on('upgrade', (_, socket) => onStop(() => socket.on('error', () => {}).destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onStop(() => server.close());
  const far = { url: `ws://127.0.0.1:${server.address().port}/acp`, timeouts: { start: 0.5 } };
  const node = await startNode('hub', { agents: { far } });
  expect((await node.json('delegate', '--to', 'hub', 'x')).error.code).toBe('agent_start_timeout');
  expect(await node.json('status')).toMatchObject({ pid: node.pid, agents: [{ health: 'failing' }] });
});
