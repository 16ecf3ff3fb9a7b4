import { once } from 'node:events';
import { connect } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { SessionDefaults } from '../../src/node/acp/session.ts';
import { routes } from '../../src/node/http/routes.ts';
import { tools } from '../../src/node/mcp/server.ts';
import { operations } from '../../src/node/operations.ts';
import { Prompt } from '../../src/tasks/task.ts';
import { junk, mangled, some } from '../support/fuzz/inputs.ts';
import { faultsOf, sealedNode } from '../support/fuzz/sealed-node.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { mcpClient } from '../support/mcp-client.ts';
import { bearer, ownerProbes, refusalOf } from '../support/probe.ts';
import { expectUnharmed } from '../support/survival.ts';

/** Given sound input these end the node or its work, so they get only what they must refuse. */
const FINAL = ['stop', 'leave', 'finishTurns'];

/** Each transport gets other inputs. */
const shareOf = (all: unknown[], transport: number) =>
  all.filter((_, at) => at % Object.keys(ownerProbes).length === transport);

const Session = z.object({ sessionId: z.string() });
const Opening = z.object({ cwd: z.string(), mcpServers: z.array(z.unknown()) });
const ACP_METHODS = {
  initialize: z.object({ protocolVersion: z.int(), clientCapabilities: z.unknown() }),
  'session/new': Opening,
  'session/list': z.object({ cwd: z.string().optional(), cursor: z.string().optional() }),
  'session/load': Opening.extend(Session.shape),
  'session/resume': Opening.extend(Session.shape),
  'session/set_mode': Session.extend({ modeId: z.string() }),
  'session/set_config_option': Session.extend({ configId: z.string(), value: z.string() }),
  'session/prompt': Session.extend({ prompt: Prompt }),
  'session/cancel': Session,
  'session/close': Session,
  '_acpmesh/defaults': SessionDefaults,
};

describeOnHosts("bad input from a node's own user", () => {
  test('every operation answers or refuses what it is sent, on each transport', async () => {
    const { node, inputs } = await sealedNode();
    const probes = await Promise.all(Object.values(ownerProbes).map((open) => open(node)));
    for (const [name, { input, output }] of operations) {
      const made = inputs(Object.keys(input.shape ?? { any: 1 }).length > 0 ? 32 : 4, input);
      const sent = FINAL.includes(name) ? made.filter((one) => !input.safeParse(one ?? {}).success) : made;
      const found = probes.map((probe, i) => faultsOf(probe, `_acpmesh/${name}`, shareOf(sent, i), output));
      for (const [i, faults] of (await Promise.all(found)).entries())
        expect(faults, Object.keys(ownerProbes)[i]).toEqual([]);
    }
    // Input that was only ever refused would prove little.
    const { tasks } = await (await node.api()).tasks({ limit: 1000 });
    expect(tasks.length).toBeGreaterThan(3);
    await expect.poll(async () => (await (await node.api()).tasks({ open: true })).tasks).toEqual([]);
    await expectUnharmed(node);
  });

  test("so does every one of ACP's own methods, whatever the client answers", async () => {
    const { node, inputs, project } = await sealedNode();
    const answers = some(50, junk);
    // Over Streamable HTTP, such session calls end the SDK client's connection.
    for (const [i, open] of [ownerProbes.socket, ownerProbes.stdio, ownerProbes.websocket].entries()) {
      const probe = await open(node);
      probe.answer = () => ({ result: answers[probe.heard.length % answers.length] });
      const { result } = await probe.ask('session/new', { cwd: project, mcpServers: [] });
      const hints = {
        sessionId: [result.sessionId, 'done'],
        configId: ['target', 'mode', 'model'],
        value: ['gpu/a', 'policy:', 'pool:all', 'fanout', 'debate', 'plan'],
        modeId: ['plan', 'bypass'],
        text: ['/fanout x', '/debate', '/'],
      };
      for (const [method, schema] of Object.entries(ACP_METHODS))
        expect.soft(await faultsOf(probe, method, shareOf(inputs(60, schema, hints), i))).toEqual([]);
    }
    await expectUnharmed(node);
  });

  test('so does every MCP tool', async () => {
    const { node, inputs, project } = await sealedNode();
    const faults = [];
    for (const options of [{ over: 'stdio' }, { over: 'http' }, { over: 'http', era: 'modern' }]) {
      const { client, call } = await mcpClient(node, { ...options, cwd: project });
      for (const { name } of (await client.listTools()).tools) {
        const calls = inputs(6, tools[name].input, { agent: ['gpu/a'] }).map(async (input) => {
          const { said } = await call(name, Object(input), { timeout: 50_000 }).catch((error) => ({
            said: error.message,
          }));
          return /timed out|closed|Cannot read|is not a function|Output validation/i.test(said)
            ? { name, input, said }
            : [];
        });
        faults.push(...(await Promise.all(calls)).flat());
      }
    }
    expect(faults).toEqual([]);
    await expectUnharmed(node);
  });

  test('a broken message costs only itself', async () => {
    const { node } = await sealedNode();
    const sound = ['{"jsonrpc":"2.0","id":1,"method":"_acpmesh/status","params":{}}', '{"id":1,"result":{}}', '[]\r'];
    const envelope = fc.record(
      { id: junk, method: fc.oneof(junk, fc.constantFrom('$/cancel_request', '_acpmesh/')), params: junk, error: junk },
      { requiredKeys: [] },
    );
    const lines = [...some(200, mangled(sound)).map(String), ...some(200, envelope).map((one) => JSON.stringify(one))];
    for (const transport of ['socket', 'stdio', 'websocket']) {
      const probe = await ownerProbes[transport](node);
      for (const line of lines) probe.channel.send(line);
      expect(refusalOf(await probe.ask('_acpmesh/status')), transport).toBeUndefined();
    }
    await expectUnharmed(node);
  });

  test('HTTP serves no guarded path without the token, and fails on no request', async () => {
    const { node } = await sealedNode();
    const { authorization } = await bearer(node);
    const request = fc.record({
      method: fc.constantFrom('GET', 'POST', 'POST', 'DELETE', 'HEAD', 'OPTIONS', 'TRACE'),
      path: fc.constantFrom(
        ...Object.keys(routes),
        ...Array(4).fill(['/acp', '/mcp']).flat(),
        '//',
        '/%',
        '/./acp',
        '*',
      ),
      query: fc.constantFrom(
        '',
        '',
        '',
        '?timeout=01',
        '?timeout=1e999',
        '?tags=&tags=%',
        '?__proto__=1',
        '?workspace=0',
      ),
      token: fc.constantFrom(authorization, authorization, `${authorization}x`, 'Bearer ', 'Bearer undefined', ''),
      headers: fc.subarray([
        'connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13',
        `sec-websocket-key: ${'A'.repeat(22)}==`,
        'sec-websocket-protocol: acpmesh.key.x, acpmesh.key.',
        'content-type: application/json',
        'accept: application/json, text/event-stream',
        'mcp-session-id: x',
        'acp-connection-id: x',
      ]),
      body: mangled(['{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}', 'null', '[{}]']),
    });
    const faults = [];
    for (const sent of some(400, request)) {
      const { method, path, query, token, headers, body } = sent;
      const socket = connect(Number(new URL(node.url).port), '127.0.0.1').on('error', () => {});
      const head = [`${method} ${path}${query} HTTP/1.1`, 'host: localhost', `authorization: ${token}`, ...headers];
      socket.write(
        Buffer.concat([Buffer.from(`${head.join('\r\n')}\r\ncontent-length: ${body.length}\r\n\r\n`), body]),
      );
      const answer = String(await once(socket, 'data', { signal: AbortSignal.timeout(30_000) }));
      socket.destroy();
      const status = Number(answer.split(' ')[1]);
      const allowed = token === authorization || routes[path]?.open || path === '*';
      if (status >= 500 || (status < 400 && !allowed)) faults.push({ ...sent, body: String(body), answer });
    }
    expect(faults).toEqual([]);
    await expectUnharmed(node);
  });
});
