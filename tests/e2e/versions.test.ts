import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toWire } from '../../src/acp/wire-errors.ts';
import { MeshError } from '../../src/base/errors.ts';
import { PROTOCOL } from '../../src/mesh/greeting.ts';
import { decodeToken, encodeToken } from '../../src/mesh/invites.ts';
import { fakePeer } from '../support/fake-peer.ts';
import { contents } from '../support/git.ts';
import { ROOT, startNode } from '../support/nodes.ts';
import { refusalOf } from '../support/probe.ts';

const NEXT = PROTOCOL + 1;
const ADVICE = /different mesh protocols \(1 and \d\)\. Install the same acpmesh on both/;

test.each([PROTOCOL - 1, NEXT])(
  'a node of protocol %i is told why it is refused, and uses no invite',
  async (protocol) => {
    const [node, peer] = await Promise.all([startNode('gpu'), fakePeer('other')]);
    const { secret } = decodeToken((await (await node.api()).invite()).token);
    for (const method of ['_acpmesh/hello', '_acpmesh/join']) {
      const reply = await peer.knock(node, method, { protocol, name: { shaped: 'otherwise' }, secret });
      expect([refusalOf(reply), reply.error.message]).toEqual(['version_mismatch', expect.stringMatching(ADVICE)]);
    }
    expect(await node.states()).toEqual({});
    const late = await fakePeer('late');
    expect(await late.knock(node, '_acpmesh/join', { protocol: PROTOCOL, name: 'late', secret })).toHaveProperty(
      'result',
    );
  },
);

test("a newer node's refusal is shown by `join`, and by `peers` and `doctor` if it was paired before", async () => {
  const node = await startNode('gpu');
  const message = 'The two nodes speak different mesh protocols (1 and 2). Install the same acpmesh on both.';
  let answer: object = { error: toWire(new MeshError('version_mismatch', message)) };
  const peer = await fakePeer('newer', (probe) => Object.assign(probe, { answer: () => answer }));
  const token = encodeToken({ inviter: peer.identity.id, secret: 'secret', addresses: [peer.address] });
  expect((await node.json('join', token)).error).toMatchObject({ code: 'version_mismatch', message });

  (await peer.join(node, 'member')).wire.close();
  const api = await node.api();
  const problem = async () => (await api.peers()).peers[0].problem;
  await expect.poll(problem).toBe(message);
  expect(JSON.stringify(await api.doctor())).toContain(message);
  answer = { result: { protocol: 9 } };
  await expect.poll(problem).toContain('(1 and 9)');
});

test('an invite of a newer format asks for an upgrade', async () => {
  const { error } = await (await startNode('gpu')).json('join', 'acpmesh2_abc');
  expect(error).toMatchObject({ code: 'version_mismatch', message: expect.stringContaining('Upgrade') });
});

const rewrite = (path: string) =>
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), version: 2 }));

/** Raises the version in a process of its own. One that is killed leaves that in the write-ahead log. */
function upgrade(path: string, end: string): void {
  const script = `const db = new (require('libsql'))(process.argv[1]);
    db.exec('PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE more (x); PRAGMA user_version = 999'); ${end}`;
  execFileSync(process.execPath, ['-e', script, path], { cwd: ROOT });
}

test.each([
  ['a database that was closed', 'acpmesh.db', (path) => upgrade(path, 'db.close()')],
  ['a database that was left open', 'acpmesh.db', (path) => upgrade(path, 'process.reallyExit(0)')],
  ['a key', 'key.json', rewrite],
  ['a config', 'config.yaml', rewrite],
])('%s by a newer version stops the node from starting, and is not changed', async (_, file, change) => {
  const node = await startNode('gpu');
  await node.run(['down']);
  change(join(node.home, file));
  // Reading a database can leave an empty log beside it.
  const stored = () => Object.entries(contents(node.home)).filter(([name, bytes]) => name.startsWith(file) && bytes);
  const before = stored();
  expect((await node.json('up')).error.message).toMatch(new RegExp(`${file}.*newer acpmesh`));
  expect(stored()).toEqual(before);
});
