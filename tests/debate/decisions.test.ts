import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chooseDebaters, nextSpeaker } from '../../src/debate/lineup.ts';
import { readingList } from '../../src/debate/reading-order.ts';
import { resultOf } from '../../src/debate/scoring.ts';
import { candidate } from '../support/candidates.ts';
import { holds } from '../support/property.ts';

const labelsOf = (count) => [...'ABCDEFGHIJKL'.slice(0, count)];

/** A debate of one round, in which `undefined` is a reply that could not be read. */
function planOf(answers, { verdict, gone = [] } = {}) {
  const labels = labelsOf(answers.length);
  const speeches = labels.map((label, i) => ({
    label,
    position: { answer: answers[i], reason: 'same', evidence: [] },
  }));
  return {
    seats: labels.map((label) => ({ label, on: { peer: label }, dropped: gone.includes(label) ? {} : undefined })),
    rounds: [{ number: 1, speeches, moderation: verdict && { ruling: { answer: verdict, reasons: 'r' } } }],
  };
}

test.each([
  [['a', 'A.'], {}, 'consensus', 'Consensus of 2 debaters.'],
  [['a', 'b'], {}, 'split', 'Split: no answer is held by more than half of the 2 debaters.'],
  [['a', 'a', 'b', 'c', 'd'], {}, 'split', 'Split: no answer is held by more than half of the 5 debaters.'],
  [[undefined, undefined], {}, 'split', 'Split: no answer is held by more than half of the 2 debaters.'],
  [['a', 'a', undefined], {}, 'majority', 'Majority of 2 of 3 debaters.'],
  [['a', 'a', 'b'], { gone: ['C'] }, 'majority', 'Majority of 2 of 2 remaining debaters; 1 dropped out.'],
  [['a', 'a'], { verdict: 'b' }, 'consensus', 'Consensus of 2 debaters; the moderator disagreed.'],
  [['a', 'b'], { verdict: 'c' }, 'verdict', "The moderator's verdict, shared by 0 of 2 debaters."],
  [['a', 'a'], { gone: ['A'] }, 'no-quorum', 'No quorum: fewer than two debaters gave a position; 1 dropped out.'],
])('%j with %j is %s', (answers, options, outcome, headline) => {
  expect(resultOf(planOf(answers, options), 'rounds')).toMatchObject({ outcome, headline });
});

test('no result claims more agreement than there was, or hides a dissenter', () => {
  const answer = fc.constantFrom('a', 'b', undefined);
  holds(
    fc.property(
      fc.array(answer, { minLength: 3, maxLength: 7 }),
      answer,
      fc.subarray(['A']),
      (answers, verdict, gone) => {
        const result = resultOf(planOf(answers, { verdict, gone }), 'rounds');
        const agrees = (one) => one !== undefined && one === result.answer;
        const voters = answers.slice(gone.length);
        expect(result.outcome === 'consensus').toBe(answers.every(agrees));
        if (result.outcome === 'majority') expect(voters.filter(agrees).length).toBeGreaterThan(voters.length / 2);
        expect(result.dissent).toHaveLength(answers.filter((one) => !agrees(one)).length);
      },
    ),
  );
});

test('up to four debaters read all the others; beyond that each reads two and is read by two', () => {
  holds(
    fc.property(fc.integer({ min: 2, max: 12 }), fc.string(), (count, seed) => {
      const labels = labelsOf(count);
      const lists = labels.map((reader) => readingList(reader, labels, seed));
      const each = count > 4 ? 2 : count - 1;
      for (const [i, label] of labels.entries()) {
        expect(lists[i]).not.toContain(label);
        expect([new Set(lists[i]).size, lists.filter((list) => list.includes(label)).length]).toEqual([each, each]);
      }
    }),
  );
});

test('each reader has an order of its own', () => {
  const firstOfTwo = (reader, seed) => readingList(reader, labelsOf(4), seed).find((label) => label > 'B');
  const pairs = Array.from({ length: 50 }, (_, seed) => firstOfTwo('A', seed) + firstOfTwo('B', seed));
  expect(new Set(pairs)).toEqual(new Set(['CC', 'CD', 'DC', 'DD']));
});

test('debaters are of different vendors where possible, and the moderator is someone else', () => {
  const all = [
    candidate('lint', { name: 'lint', stateless: true }),
    candidate('busy', { vendor: 'X', tasks: 1 }),
    candidate('x', { vendor: 'X' }),
    candidate('trial', { vendor: 'W', health: 'rate-limited' }),
    candidate('y', { vendor: 'Y' }),
    candidate('z', { vendor: 'Z', tasks: 3 }),
  ];
  const chosen = chooseDebaters(all);
  expect(chosen.map(({ key }) => key)).toEqual(['x', 'y', 'z']);
  expect(nextSpeaker(all, chosen).key).toBe('busy');
});
