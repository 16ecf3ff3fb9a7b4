import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tokenOf } from '../support/acp-client.ts';
import { startNode, TestNode } from '../support/nodes.ts';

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
  ['/acp', {}, 406],
  ['/mcp', {}, 406],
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

test('with TLS, the names in the certificate are served, and a bad query is refused', async () => {
  const node = new TestNode('gpu', { http: { port: 0, tls: { cert: 'cert.pem', key: 'key.pem' } } });
  await expect(node.up()).rejects.toThrow('Cannot use "http.tls"');
  const subject = ['-subj', '/CN=gpu', '-addext', 'subjectAltName=DNS:gpu.example,IP:127.0.0.1'];
  const files = ['-keyout', 'key.pem', '-out', 'cert.pem'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject, ...files], {
    cwd: node.home,
    stdio: 'ignore',
  });
  await node.up();
  const authorization = `Bearer ${await tokenOf(node)}`;
  const get = async (path, headers) => {
    const options = { ca: readFileSync(join(node.home, 'cert.pem')), servername: 'gpu.example', agent: false };
    const [response] = await once(
      https.get(node.url + path, { ...options, headers: { authorization, ...headers } }),
      'response',
    );
    return response.resume().statusCode;
  };
  expect(await get('/healthz', { host: 'gpu.example', origin: 'https://gpu.example' })).toBe(200);
  expect(await get('/healthz', { host: 'other.example' })).toBe(403);
  expect(await get('/mcp?permissions=all')).toBe(400);
  expect(await get('/mcp?permission=deny-all')).toBe(400);
  expect(await get('/acp?timeout=soon')).toBe(400);

  const open = new TestNode('open', { http: { host: '0.0.0.0', port: 0 } });
  await expect(open.up()).rejects.toThrow('HTTP needs TLS');
});
