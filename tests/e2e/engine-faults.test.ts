import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { onStop, scratch, startNode } from '../support/nodes.ts';

/** An engine that has only the base image, and answers a build as `build` does. */
async function faultyEngine(build) {
  const answers = { '/_ping': 'OK', '/containers/json': [], '/images/base/json': { Id: 'b', Architecture: 'none' } };
  const server = createServer((request, response) => {
    const [path] = request.url.split('?');
    if (path === '/build') request.resume().on('end', () => build(response));
    else response.writeHead(path in answers ? 200 : 404).end(JSON.stringify(answers[path] ?? {}));
  });
  const socket = join(scratch(), 'engine.sock');
  await once(server.listen(socket), 'listening');
  onStop(() => server.close());
  return socket;
}

test.each([
  ['reports a failure and goes on', (response) => response.write('{"error":"disk full"}\n'), 'disk full'],
  ['hangs up', (response) => response.write('{"stream":"Step 1/2"}\n', () => response.destroy()), 'aborted'],
  ['talks nonsense', (response) => response.write('<html>\n'), 'JSON'],
])('an engine that %s in a build fails the deployment, and the node stays up', async (_, build, said) => {
  const [node, socket] = await Promise.all([startNode('laptop'), faultyEngine(build)]);
  const { error } = await node.json('deploy', 'local', '--socket', socket, '--base-image', 'base');
  expect(error).toEqual({ code: 'image', message: expect.stringContaining(said) });
  expect(await node.json('deployments')).toEqual([]);
});
