import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openDatabase } from '../../src/base/database.ts';
import { identityOf, newKey } from '../../src/mesh/identity.ts';
import { decodeToken, encodeToken } from '../../src/mesh/invites.ts';
import { Membership } from '../../src/mesh/membership.ts';
import { MeshRecord, signRecord } from '../../src/mesh/records.ts';
import { junk, mangled } from '../support/fuzz/inputs.ts';
import { scratch } from '../support/nodes.ts';
import { holds } from '../support/property.ts';

const [founder, other, outsider] = Array.from({ length: 3 }, () => identityOf(newKey()));
const invitation = { inviter: founder.id, secret: 'secret', addresses: ['127.0.0.1:1', '[::1]:2'] };
const token = encodeToken(invitation);

test('an invite survives any wrapping, and no part of one is taken for the whole', () => {
  holds(
    fc.property(fc.nat(token.length - 1), fc.constantFrom('\n', '\r\n', ' ', '\t', '\ufeff'), (at, space) => {
      expect(decodeToken(token.slice(0, at) + space + token.slice(at))).toEqual(invitation);
      expect(() => decodeToken(token.slice(0, at))).toThrow(expect.objectContaining({ code: 'usage' }));
    }),
  );
});

test('any other text is a well-formed invite or is refused with advice', () => {
  const withJunk = fc.tuple(fc.constantFrom(...Object.keys(invitation)), junk);
  const texts = fc.oneof(
    mangled([token, 'acpmesh2_']).map(String),
    withJunk.map(([field, value]) => encodeToken({ ...invitation, [field]: value })),
  );
  holds(
    fc.property(texts, (text) => {
      let read: unknown;
      try {
        read = decodeToken(text);
      } catch (error) {
        return void expect(error.message).toMatch(/Copy all|Upgrade/);
      }
      expect(read).toEqual({
        inviter: expect.stringMatching(/^12D3/),
        secret: expect.any(String),
        addresses: expect.any(Array),
      });
    }),
  );
});

test('a record with any field changed is refused or ignored', () => {
  const membership = new Membership(openDatabase(`${scratch()}/db`), founder, 'founder');
  const genuine = [
    signRecord(founder, founder.id, { type: 'admit', node: other.id, name: 'other', role: 'worker' }, 1),
    signRecord(founder, founder.id, { type: 'remove', node: outsider.id, known: [] }, 2),
  ];
  const plausible = [founder.id, other.id, outsider.id, 'member', 'admit', 'remove', genuine[0].sig, [genuine[0].sig]];
  holds(
    fc.property(
      fc.constantFrom(...genuine),
      fc.nat(),
      fc.oneof(junk, fc.constantFrom(...plausible)),
      (record, n, value) => {
        const field = Object.keys(record)[n % Object.keys(record).length];
        fc.pre(JSON.stringify(record[field]) !== JSON.stringify(value));
        const { data } = MeshRecord.safeParse({ ...record, [field]: value });
        membership.merge(data ? [data] : []);
        expect(membership.records).toHaveLength(1);
      },
    ),
    1000,
  );
  membership.merge(genuine);
  expect(membership.records).toHaveLength(3);
});
