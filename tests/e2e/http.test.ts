import { once } from 'node:events';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { tokenOf } from '../support/acp-client.ts';
import { startNode } from '../support/nodes.ts';

const UPGRADE = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'MDEyMzQ1Njc4OWFiY2RlZg==',
};

async function statusOf(url, headers) {
  const sent = request(url, { headers, agent: false }).end();
  const [response] = await Promise.race([once(sent, 'response'), once(sent, 'upgrade')]);
  response.socket.destroy();
  return response.statusCode;
}

test.each([
  ['/healthz', {}, 200],
  ['/acp', UPGRADE, 101],
])('%s needs the token, its own Origin and a loopback Host', async (path, headers, ok) => {
  const node = await startNode('gpu');
  const authorization = `Bearer ${await tokenOf(node)}`;
  const cases = [
    [{}, 401],
    [{ authorization: 'Bearer wrong' }, 401],
    [{ authorization, origin: 'https://example.com' }, 403],
    [{ authorization, origin: 'http://127.0.0.1:1' }, 403],
    [{ authorization, host: 'localhost.example.com' }, 403],
    [{ authorization, origin: node.url }, ok],
    [{ authorization }, ok],
  ];
  for (const [sent, status] of cases) expect(await statusOf(node.url + path, { ...headers, ...sent })).toBe(status);
});
