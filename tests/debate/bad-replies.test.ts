import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readPosition, readRuling } from '../../src/debate/replies.ts';
import { Position, Ruling } from '../../src/debate/schema.ts';
import { junk, mangled } from '../support/fuzz/inputs.ts';
import { holds } from '../support/property.ts';

const CHOICES = ['yes', 'no'];
const value = fc.oneof(junk, fc.constantFrom(...CHOICES, 'end', 'continue'));
const FIELDS = ['answer', 'verdict', 'reason', 'reasons', 'evidence', 'changed', 'focus', 'decision', '__proto__'];
const block = fc.dictionary(fc.constantFrom(...FIELDS), value).map((fields) => JSON.stringify(fields));
const replies = fc.oneof(
  block,
  block.chain((one) => mangled([one, '```json\n', '\n**Answer:** no']).map(String)),
);

function expectReadable(reply: string, choices?: string[], power = 'either') {
  const [position, ruling] = [readPosition(reply, choices, 'no'), readRuling(reply, power, choices)];
  Position.parse(position.value);
  Ruling.parse(ruling.value);
  expect(position.value.answer ?? position.fault).toBeTruthy();
  expect(ruling.value.answer ?? ruling.value.focus ?? ruling.fault).toBeTruthy();
  if (choices) for (const { value } of [position, ruling]) expect([...choices, undefined]).toContain(value.answer);
}

test('any reply gives an allowed answer or a fault to repair', () => {
  const powers = fc.constantFrom('end', 'continue', 'either');
  holds(fc.property(replies, fc.constantFrom(CHOICES, undefined), powers, expectReadable), 1500);
});

test.each([1000, 2500, 4000, 7000])('so does a field that is nested %i deep', (depth) => {
  expectReadable(`{"answer": ${'['.repeat(depth)}"yes"${']'.repeat(depth)}}`);
});

test.each(['#', '* ', '{ ', '\\"', '`', '{"answer":"', 'answer:\n'])('so does a long run of %j', (unit) => {
  expectReadable(`x${unit.repeat(70_000)}x`, CHOICES);
});
