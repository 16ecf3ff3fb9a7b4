import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/base/database.ts';
import { identityOf, newKey } from '../../src/mesh/identity.ts';
import { Membership } from '../../src/mesh/membership.ts';
import { signRecord } from '../../src/mesh/records.ts';
import { rosterOf } from '../../src/mesh/roster.ts';
import { scratch } from '../support/nodes.ts';
import { holds } from '../support/property.ts';

const keys = Array.from({ length: 6 }, () => identityOf(newKey()));
const [a, b, c, d] = keys;
const admit = (by, node, at, role = 'member') =>
  signRecord(by, a.id, { type: 'admit', node: node.id, name: 'n', role }, at);
const remove = (by, node, known = [], at = 100) =>
  signRecord(
    by,
    a.id,
    { type: 'remove', node: node.id, known: known.filter((r) => r.by === node.id).map((r) => r.sig) },
    at,
  );
const letters = ({ nodes }) => keys.flatMap(({ id }, i) => (nodes.has(id) ? 'abcdef'[i] : [])).join('');
const base = [admit(a, a, 0), admit(a, b, 10), admit(b, c, 20)];

test('a removal beats any admission, and keeps those whom the removed node was known to have admitted', () => {
  expect(letters(rosterOf([...base, remove(a, b, base), admit(c, b, 200)]))).toBe('ac');
});

test('what a removed node signs afterwards is void, however it is dated', () => {
  const strikes = [admit(b, d, 0), remove(b, c, [], 0), remove(d, c, [], 0)];
  expect(letters(rosterOf([...base, remove(a, b, base), ...strikes]))).toBe('ac');
});

test('of two that remove each other the earlier stays, and a backdated key does not change that', () => {
  expect(letters(rosterOf([...base, remove(c, b, base), remove(b, c, base)]))).toBe('ab');
  expect(letters(rosterOf([...base, remove(b, c, base), admit(c, d, 0), remove(d, b, base)]))).toBe('ab');
});

test('a worker can neither admit nor remove', () => {
  expect(letters(rosterOf([base[0], admit(a, b, 1, 'worker'), admit(b, c, 2), remove(b, a, base)]))).toBe('ab');
});

function copyAt(identity, records) {
  const membership = new Membership(openDatabase(`${scratch()}/db`), identity, 'n');
  membership.adopt(records, a.id);
  return membership;
}

test('a forged record is ignored, and a stolen founder cannot come back through a new key', () => {
  const membership = copyAt(b, base);
  membership.merge([{ ...admit(d, d, 5), by: a.id }]);
  expect(letters(membership.roster)).toBe('abc');
  membership.remove(a.id);
  expect(membership.wouldAdmit(d.id, [admit(a, d, 1), remove(a, b, base)])).toBe(false);
  expect(letters(rosterOf(membership.proofAgainst(a.id)))).not.toContain('a');
});

const index = fc.nat(keys.length - 1);
const acts = fc.array(
  fc.record({
    by: index,
    node: index,
    kind: fc.constantFrom('member', 'member', 'worker', 'remove'),
    at: fc.nat(50),
    seen: fc.nat(20),
  }),
  { maxLength: 14 },
);

function historyOf(list) {
  const records = [...base];
  for (const { by, node, kind, at, seen } of list) {
    records.push(
      kind === 'remove'
        ? remove(keys[by], keys[node], records.slice(0, seen), at)
        : admit(keys[by], keys[node], at, kind),
    );
  }
  return records;
}

test('any order of the same records gives the same roster, and no removed node is in it', () => {
  holds(
    fc.property(acts, fc.infiniteStream(fc.nat()), (list, order) => {
      const records = historyOf(list);
      const shuffled = records
        .map((record) => [order.next().value, record])
        .sort(([x], [y]) => x - y)
        .map(([, record]) => record);
      const roster = rosterOf(records);
      expect(rosterOf(shuffled)).toEqual(roster);
      expect([...roster.removed].filter((id) => roster.nodes.has(id))).toEqual([]);
    }),
  );
});

test('copies that hear different parts agree once they have swapped records', () => {
  holds(
    fc.property(acts, fc.infiniteStream(fc.boolean()), (list, coin) => {
      const copies = [copyAt(b, base), copyAt(c, base)];
      for (const record of historyOf(list)) copies[Number(coin.next().value)].merge([record]);
      for (const i of [0, 1]) copies[i].merge(copies[1 - i].records);
      expect(copies[0].roster).toEqual(copies[1].roster);
    }),
    25,
  );
});
