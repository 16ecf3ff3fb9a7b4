import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineChannel } from '../../src/acp/channel.ts';
import { LineSplitter } from '../../src/acp/framing.ts';
import { RpcPeer } from '../../src/acp/rpc-peer.ts';
import { mergeChunks, textChunk } from '../../src/acp/updates.ts';
import { holds } from '../support/property.ts';

const line = fc.string({ unit: 'binary', minLength: 1, maxLength: 40 }).map((text) => text.replaceAll('\n', '\u2028'));

test('lines come out whole however the bytes are cut, and only those over the limit are dropped', () => {
  holds(
    fc.property(
      fc.array(line),
      fc.array(fc.integer({ min: 1, max: 50 })),
      fc.integer({ min: 1, max: 120 }),
      (lines, cuts, limit) => {
        const seen = [];
        const splitter = new LineSplitter(limit, {
          message: (text) => seen.push(text),
          oversize: () => seen.push(null),
        });
        let bytes = Buffer.from(lines.join('\n'));
        for (const cut of [...cuts, bytes.length]) {
          splitter.push(bytes.subarray(0, cut));
          bytes = bytes.subarray(cut);
        }
        splitter.flush();
        expect(seen).toEqual(lines.map((text) => (Buffer.byteLength(text) <= limit ? text : null)));
      },
    ),
  );
});

function pair(handlers) {
  const [there, back] = [new PassThrough(), new PassThrough()];
  const limits = { bytes: 5000, depth: 10, values: 1000 };
  new RpcPeer(new LineChannel(there, back), limits, handlers);
  return { client: new RpcPeer(new LineChannel(back, there), limits), back };
}

test('a request or an answer past a limit fails alone', async () => {
  const { client } = pair({ request: (_, { size }) => ({ text: 'x'.repeat(size ?? 1) }) });
  await expect(client.request('echo', { text: 'x'.repeat(9000) })).rejects.toThrow(/larger than the limit/);
  await expect(client.request('echo', { size: 9000 })).rejects.toThrow(/larger than the limit/);
  await expect(client.request('echo', JSON.parse(`${'['.repeat(50)}${']'.repeat(50)}`))).rejects.toThrow(/nested/);
  expect(await client.request('echo', {})).toEqual({ text: 'x' });
});

test('a cancel reaches the handler, and a close ends what is pending', async () => {
  const signals = [];
  const { client, back } = pair({ request: (_, __, { signal }) => new Promise(() => signals.push(signal)) });
  const cancel = new AbortController();
  const [cancelled, cutOff] = [client.request('wait', {}, cancel.signal), client.request('wait', {})];
  await expect.poll(() => signals.length).toBe(2);
  cancel.abort(new Error('enough'));
  await expect(cancelled).rejects.toThrow('enough');
  await expect.poll(() => signals.map(({ aborted }) => aborted)).toEqual([true, false]);
  back.destroy();
  await expect(cutOff).rejects.toMatchObject({ code: 'disconnected' });
});

test('chunks merge only when nothing would be lost', () => {
  const first = textChunk('a');
  expect(mergeChunks(first, textChunk('b'), 10)).toBe(true);
  expect(first).toEqual(textChunk('ab'));
  const others = [
    { ...textChunk('c'), _meta: {} },
    { ...textChunk('c'), messageId: '2' },
    textChunk('c', 'agent_thought_chunk'),
  ];
  for (const other of others) expect(mergeChunks(first, other, 10)).toBe(false);
});
