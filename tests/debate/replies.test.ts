import fc from 'fast-check';
import { expect, test } from 'vitest';
import { choiceOf, isSame } from '../../src/debate/answers.ts';
import { PROMPTS } from '../../src/debate/prompts.ts';
import { CAPS, readPosition, readRuling } from '../../src/debate/replies.ts';
import { holds } from '../support/property.ts';

test.each([
  ['bare', '{"answer": "yes", "reason": "safe"}'],
  ['fenced amid prose', 'I looked.\r\n```json\r\n{"answer": "yes", "reason": "safe"}\r\n```\r\nHope that helps {}!'],
  ['with loose syntax', "{answer: 'yes', reason: 'safe', evidence: [],}"],
  ['with curly quotes', '{“answer”: “yes”, “reason”: “safe”}'],
  ['cut off', '```json\n{"answer": "yes", "reason": "safe'],
  ['without its last brace', '```json\n{"answer": "yes", "reason": "safe"\n```\nDone.'],
  ['in capitals', '{"Answer": "yes", "Reasoning": "safe"}'],
  ['wrapped in another object', '{"position": {"answer": "yes", "reason": "safe"}}'],
  ['after a draft', '{"answer": "no"} On reflection: {"answer": "yes", "reason": "safe"}'],
  ['before code', '{"answer": "yes", "reason": "safe"}\nconst style = { position: "absolute" }; // the answer'],
  ['as a labelled line', 'safe\n**Answer:** yes'],
])('reads a position that is %s', (_, reply) => {
  const { value, fault } = readPosition(reply);
  expect([value.answer, fault]).toEqual(['yes', undefined]);
  expect(value.reason).toMatch(/^safe/);
});

test('a block that is quoted inside a reason, and stray quotes there, do not hide the answer', () => {
  expect(readPosition('{"answer": "yes", "reason": "B sent {answer: no}"}').value.answer).toBe('yes');
  expect(readPosition('{"answer": "yes", "reason": "it is "safe" now"} Bye.').value.answer).toBe('yes');
});

test.each([
  '',
  'I would keep it.',
  '{"answer": null}',
  '{{{{',
  PROMPTS.positionFormat,
  `{"answer": "${'x'.repeat(121)}"}`,
])('finds no answer in %j, and keeps the prose', (reply) => {
  const { value, fault } = readPosition(reply);
  expect([value.answer, Boolean(fault)]).toEqual([undefined, true]);
  expect(value.reason.slice(0, 8)).toBe(reply.slice(0, 8));
});

test('a changed answer must say what changed it', () => {
  expect(readPosition('{"answer": "no"}', undefined, 'yes').fault).toContain('what changed it');
  expect(readPosition('{"answer": "no", "changed": "B"}', undefined, 'yes')).toMatchObject({ value: { changed: 'B' } });
  expect(readPosition('{"answer": "Yes."}', undefined, 'yes').fault).toBeUndefined();
});

test('answers are the same only up to case, spacing, quotes and a full stop', () => {
  expect(isSame('Use  Postgres.', '**use postgres**')).toBe(true);
  const different = [
    ['C', 'C++'],
    ['yes', 'yes, later'],
    ['1.5', '15'],
    [undefined, undefined],
  ];
  for (const [a, b] of different) expect(isSame(a, b)).toBe(false);
});

test('a choice is made by naming it, and not by hedging', () => {
  const choose = (answer) => choiceOf(answer, ['Yes', 'no', '3']);
  expect(['yes.', '**YES**', 'No'].map(choose)).toEqual(['Yes', 'Yes', 'no']);
  expect(['no idea', 'yes, and no', 'not yes', '3.5', 'maybe'].filter(choose)).toEqual([]);
  for (const answer of ['Merge - absolutely not', 'merge: no', 'merge, but not before tests pass', 'merge (never)']) {
    const { value, fault } = readPosition(JSON.stringify({ answer }), ['merge', 'reject']);
    expect([value.answer, fault]).toEqual([undefined, expect.stringContaining('exactly one of')]);
  }
  expect(readPosition('No.', ['yes', 'no']).value.answer).toBe('no');
  expect(readPosition('{"answer": "maybe"}', ['yes', 'no']).fault).toContain('["yes","no"]');
});

test('a moderator ends the debate only when it may, and says so', () => {
  const ruling = (fields, power) => readRuling(JSON.stringify({ reasons: 'r', ...fields }), power).value;
  expect(ruling({ decision: 'End', answer: 'a', focus: 'none' }, 'either')).toEqual({ reasons: 'r', answer: 'a' });
  expect(ruling({ decision: 'continue', answer: 'a', focus: 'f' }, 'either')).toEqual({ reasons: 'r', focus: 'f' });
  expect(ruling({ answer: 'a', focus: 'f' }, 'either').answer).toBeUndefined();
  expect(ruling({ decision: 'end', answer: 'a' }, 'continue').answer).toBeUndefined();
});

test('any reply is read without an error, into a position of bounded size', () => {
  const piece = fc.oneof(
    fc.constantFrom('{"answer":', '"reason":', '"evidence":[', '"', '}', ']', ',', '```', '\n', '\\', 'x'.repeat(700)),
    fc.string({ unit: 'binary' }),
    fc.json(),
  );
  holds(
    fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
      const { answer = '', reason, evidence } = readPosition(pieces.join('')).value;
      expect([answer, reason, ...evidence].join('').length).toBeLessThanOrEqual(
        CAPS.answer + CAPS.reason + 3 * CAPS.evidence,
      );
    }),
  );
  for (const unit of ['{"answer":', '{answer:"', '{a:[', '"', ' ', '. '])
    expect(readPosition(unit.repeat(200_000)).value.reason.length).toBeLessThanOrEqual(CAPS.prose);
});
