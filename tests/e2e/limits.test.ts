import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { LineChannel } from '../../src/acp/channel.ts';
import { homeAt } from '../../src/base/home.ts';
import { LINK_LIMITS, MESSAGE_LIMITS, MIB, OPEN_REQUESTS, TURN_OUTPUT_BYTES } from '../../src/base/limits.ts';
import { openSocket } from '../../src/client/socket.ts';
import { PROTOCOL } from '../../src/mesh/greeting.ts';
import { runTask, steps, testAgent } from '../support/agents.ts';
import { fakePeer } from '../support/fake-peer.ts';
import { scratch, startNode } from '../support/nodes.ts';
import { bearer, ownerProbes, Probe, refusalOf } from '../support/probe.ts';
import { lacks } from '../support/programs.ts';
import { expectUnharmed } from '../support/survival.ts';

/** As in docs/limits.md. The second also covers buffers, which are outside the heap. */
const HEAP_MIB = 384;
const DATA_MIB = 1024;

async function cappedNode(agents = {}, dataMiB = DATA_MIB) {
  const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}` };
  const node = await startNode('gpu', { agents: { a: testAgent({}, { reuse: true }), ...agents } }, { env });
  // The limit also counts what is mapped but never touched, which on Node 24 is hundreds of megabytes from the start.
  const status = readFileSync(`/proc/${node.pid}/status`, 'utf8');
  const bytes = (field) => Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1]) * 1024;
  const untouched = bytes('VmData') - bytes('RssAnon');
  execFileSync('prlimit', [`--pid=${node.pid}`, `--data=${dataMiB * MIB + untouched}`]);
  return node;
}

const times = (count: number, make) => Array.from({ length: count }, (_, i) => make(i));
const listOf = (item: string, count: number) => `[${`${item},`.repeat(count - 1)}${item}]`;
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

/** How many of the calls ended in each way. */
async function tally(calls) {
  const counts = {};
  for (const reply of await Promise.all(calls)) {
    const outcome = refusalOf(reply) ?? 'ok';
    counts[outcome] = (counts[outcome] ?? 0) + 1;
  }
  return counts;
}

describe.skipIf(lacks('prlimit'))('on a node whose memory is capped', { timeout: 180_000 }, () => {
  test.each(['socket', 'websocket'])('a message on the %s is held to its size, depth and values', async (way) => {
    const node = await cappedNode();
    const probe = await ownerProbes[way](node);
    const send = async (json) => refusalOf(await probe.raw('_acpmesh/status', `{"x":${json}}`));
    const { bytes, depth, values } = MESSAGE_LIMITS;
    for (const json of [`"${','.repeat(bytes - 200)}"`, nested(depth - 2), listOf('{}', values - 10)])
      expect(await send(json)).toBeUndefined();
    const fill = (bytes - 200) >> 2;
    for (const json of [`"${'x'.repeat(bytes)}"`, nested(depth), nested(fill * 2), listOf('[{}]', fill / 2)])
      expect(await send(json)).toBe('too_large');
    await expectUnharmed(node);
  });

  test('a line that is longer than its memory is dropped as it comes', async () => {
    const node = await cappedNode();
    const socket = await openSocket(homeAt(node.home));
    const probe = new Probe(new LineChannel(socket, socket));
    const chunk = Buffer.alloc(MIB, 'x');
    for (let sent = 0; sent <= DATA_MIB; sent++) await new Promise((done) => socket.write(chunk, done));
    socket.write('\n');
    expect(await probe.ask('_acpmesh/status')).toMatchObject({ result: { pid: node.pid } });
  });

  test("a worker's message is held to the link's limits", async () => {
    const node = await cappedNode();
    const { probe } = await (await fakePeer('peer')).join(node, 'worker');
    const send = async (json) => refusalOf(await probe.raw('_acpmesh/host/clock', `{"x":${json}}`));
    const { bytes, depth, values } = LINK_LIMITS;
    for (const json of [`"${'x'.repeat(bytes - 200)}"`, nested(depth - 2), listOf('{}', values - 10)])
      expect(await send(json)).toBeUndefined();
    for (const json of [`"${'x'.repeat(bytes)}"`, nested(depth), listOf('{}', bytes >> 2)])
      expect(await send(json)).toBe('too_large');
    await expectUnharmed(node);
  });

  test('input with a fault in each of its values is refused at the first', async () => {
    const node = await cappedNode();
    const owner = await ownerProbes.socket(node);
    const states = listOf('0', MESSAGE_LIMITS.values - 10);
    expect(refusalOf(await owner.raw('_acpmesh/tasks', `{"states":${states}}`))).toBe('usage');
    const choices = [`x${'.'.repeat(4 * MIB)}x`, 'no'];
    expect(refusalOf(await owner.ask('_acpmesh/debate', { prompt: 'Why?', choices }))).toBe('usage');

    const [stranger, worker] = await Promise.all([fakePeer('stranger'), fakePeer('worker')]);
    const { probe, records: genuine } = await worker.join(node, 'worker');
    const faultyNews = (values) => [
      ...[0, ''].map((item) => ({
        records: times(values / 5000 - 1, () => ({ ...genuine[0], type: 'remove', known: Array(5000).fill(item) })),
        book: {},
      })),
      { records: [], book: Object.fromEntries(times(values - 100, (i) => [`k${i}`, 0])) },
    ];
    for (const peer of faultyNews(200_000)) {
      const greeting = { ...stranger.greeting([]), peer };
      expect(refusalOf(await stranger.knock(node, '_acpmesh/hello', greeting))).toBe('usage');
    }
    for (const params of faultyNews(LINK_LIMITS.values)) {
      probe.send({ method: '_acpmesh/news', params });
      expect(refusalOf(await probe.ask('_acpmesh/host/clock'))).toBeUndefined();
    }
    await expectUnharmed(node);
  });

  test('strangers may send little, alone and together, and the peers stay linked', async () => {
    // Less than the rest get, since a slow machine sends too little before a stranger's time is up.
    const node = await cappedNode({}, 450);
    const [stranger, member] = await Promise.all([fakePeer('stranger'), fakePeer('member')]);
    const { probe } = await member.join(node, 'member');
    const padded = (size) => ({ protocol: PROTOCOL, name: 'stranger', pad: 'x'.repeat(size) });
    expect(refusalOf(await stranger.knock(node, '_acpmesh/hello', padded(4 * MIB - 200)))).toBeUndefined();
    expect((await stranger.knock(node, '_acpmesh/hello', padded(4 * MIB))).error).toMatchObject({
      message: expect.stringContaining('limit of 4 MiB'),
    });

    // Lines that never end, each just under the limit.
    const chunk = Buffer.alloc(4 * MIB - 1, 'x');
    const flood = async (wire) => {
      const stream = await wire.open('rpc');
      await new Promise((done) => stream.once('close', done).write(chunk, done));
    };
    const wire = await stranger.dial(node);
    await Promise.allSettled(times(200, () => flood(wire)));
    for (let i = 0; i < 120; i++) await flood(await stranger.dial(node));
    expect(refusalOf(await probe.ask('_acpmesh/host/clock'))).toBeUndefined();
    await expectUnharmed(node);
  });

  test('HTTP refuses a body over its limit', async () => {
    const node = await cappedNode();
    const accept = 'application/json, text/event-stream';
    const headers = { ...(await bearer(node)), 'content-type': 'application/json', accept };
    const post = async (path, json) => {
      const body = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"x":${json}}}`;
      return (await fetch(node.url + path, { method: 'POST', headers, body })).status;
    };
    expect(await post('/acp', listOf('{}', MESSAGE_LIMITS.bytes >> 2))).toBe(413);
    expect(await post('/acp', `"${'x'.repeat(MESSAGE_LIMITS.bytes)}"`)).toBe(413);
    expect(await post('/mcp', `"${'x'.repeat(4 * MIB)}"`)).toBe(413);
    await expectUnharmed(node);
  });

  test("an agent's turn may send up to its limit, in messages up to theirs", async () => {
    const node = await cappedNode();
    const api = await node.api();
    const prompt = steps({ count: { to: TURN_OUTPUT_BYTES / MIB + 1, pad: MIB } });
    const { id } = await api.delegate({ prompt });
    await expect
      .poll(() => api.show({ id, text: false }), { timeout: 150_000 })
      .toMatchObject({ state: 'failed', error: { code: 'too_large' } });
    const largest = await runTask(node, { prompt: steps({ big: MESSAGE_LIMITS.bytes - 500 }) });
    expect(largest.text.length).toBe(MESSAGE_LIMITS.bytes - 500);
    await expectUnharmed(node);
  });

  test('queues, open requests, sessions and invites fill to their limits and no further', async () => {
    const node = await cappedNode({ held: testAgent({}, { slots: 1 }) });
    const probe = await ownerProbes.socket(node);
    const call = (name, params) => probe.ask(`_acpmesh/${name}`, params);
    const prompt = steps({ until: join(scratch(), 'never') });
    await call('delegate', { id: 'held', to: 'gpu/held', prompt });
    expect(await tally(times(100, () => call('send', { id: 'held', prompt })))).toEqual({ ok: 99, queue_full: 1 });
    const full = (count) => ({ ok: count, queue_full: 1 });
    expect(await tally(times(1001, () => call('delegate', { to: 'gpu/held', prompt })))).toEqual(full(1000));
    const pooled = () => call('delegate', { agent: 'held', prompt });
    expect(await tally([...(await Promise.all(times(10_000, pooled))), pooled()])).toEqual(full(10_000));
    expect(await tally(times(1001, () => call('invite', {})))).toEqual({ ok: 1000, too_large: 1 });
    const opened = times(10_001, () => probe.ask('session/new', { cwd: node.cwd }));
    expect(await tally(opened)).toEqual({ ok: 10_000, too_large: 1 });

    for (let id = 0; id < OPEN_REQUESTS; id++) probe.send({ id, method: '_acpmesh/wait', params: { id: 'held' } });
    expect(refusalOf(await call('status'))).toBe('busy');
    probe.channel.close();
    await expectUnharmed(node);
  });
});
