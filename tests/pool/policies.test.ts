import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admitsWork, afterTrouble, afterWork, HEALTHY } from '../../src/agents/health.ts';
import { exclusionOf } from '../../src/pool/eligibility.ts';
import { Matcher } from '../../src/pool/matcher.ts';
import { loadOf, PATIENCE_MS, policies } from '../../src/pool/policies.ts';
import { POLICY_NAMES } from '../../src/pool/route.ts';
import { candidate } from '../support/candidates.ts';
import { holds } from '../support/property.ts';

const plain = { match: () => 0, lastTurn: () => 0, waitedMs: 0, random: () => 0 };
const unit = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
const fleet = fc
  .array(fc.record({ slots: fc.integer({ min: 1, max: 4 }), tasks: fc.nat(5), successRate: unit }), { maxLength: 8 })
  .map((shapes) => shapes.map((shape, i) => candidate(`n${i}`, shape)));

test('every policy picks a free agent if there is one, and lowest-load picks the least loaded', () => {
  holds(
    fc.property(fleet, fc.constantFrom(...POLICY_NAMES), unit, fc.func(fc.nat(9)), (all, name, roll, score) => {
      const chosen = policies[name](all, {
        ...plain,
        match: ({ key }) => score(key),
        waitedMs: PATIENCE_MS,
        random: () => roll,
      });
      expect(chosen?.free ?? false).toBe(all.some(({ free }) => free));
      if (chosen && name === 'lowest-load') expect(loadOf(chosen)).toBe(Math.min(...all.map(loadOf)));
    }),
  );
});

test.each(['random', 'lowest-load'])('%s is uniform among equals', (name) => {
  const all = ['a', 'b', 'c'].map((key) => candidate(key));
  const picks = Array.from(
    { length: 300 },
    (_, i) => policies[name](all, { ...plain, random: () => (i + 0.5) / 300 }).key,
  );
  for (const { key } of all) expect(picks.filter((pick) => pick === key)).toHaveLength(100);
});

test('round-robin gives no agent a second turn while another that stayed has had none', () => {
  holds(
    fc.property(
      fc.array(fc.subarray(['a', 'b', 'c', 'd', 'e'], { minLength: 1 }), { maxLength: 40, size: 'max' }),
      (presence) => {
        const picks = [];
        for (const [now, present] of presence.entries()) {
          const { key } = policies['round-robin'](
            present.map((one) => candidate(one)),
            { ...plain, lastTurn: (one) => picks.lastIndexOf(one.key) + 1 },
          );
          const before = picks.lastIndexOf(key);
          picks.push(key);
          if (before < 0) continue;
          const stayed = present.filter((other) => presence.slice(before, now).every((then) => then.includes(other)));
          expect(picks.slice(before + 1)).toEqual(expect.arrayContaining(stayed));
        }
      },
    ),
  );
});

function bestFit(prompt, all, waitedMs = 0) {
  return policies['best-fit'](all, { ...plain, waitedMs, match: new Matcher().match(prompt, all) })?.key;
}

test('best-fit matches stems in any case, in descriptions, tags and skills, and then prefers success and room', () => {
  const all = [
    candidate('docs', { description: 'Writes the documentation' }),
    candidate('db', { description: 'Database migrations', tags: ['SQL'] }),
    candidate('art', { skills: ['draws diagrams'] }),
  ];
  expect(
    ['please MIGRATE the users', 'tune this sql', 'Drawing a diagram'].map((prompt) => bestFit(prompt, all)),
  ).toEqual(['db', 'db', 'art']);
  expect(
    bestFit('the', [
      candidate('flaky', { successRate: 0.5 }),
      candidate('loaded', { slots: 4, tasks: 2 }),
      candidate('idle'),
    ]),
  ).toBe('idle');
});

test('best-fit waits for a much better match that is busy, but not for long', () => {
  const all = [candidate('other'), candidate('db', { tags: ['sql'], tasks: 1 })];
  expect([bestFit('sql', all), bestFit('sql', all, PATIENCE_MS), bestFit('poem', all)]).toEqual([
    undefined,
    'other',
    'other',
  ]);
});

test.each([
  [{ node: { enabled: false } }, {}, 'disabled'],
  [{ node: { online: false } }, {}, 'offline'],
  [{ ready: false, health: 'logged-out', problem: 'Log in' }, {}, 'logged-out: Log in'],
  [{ tags: ['Linux'] }, { tags: ['linux', 'cuda'] }, 'lacks the tag cuda'],
  [{}, { agent: 'b' }, 'not named b'],
  [{}, { targets: ['m', 'n/b'] }, 'not in the pool'],
  [{ accepts: ['audio'] }, { needs: ['image'] }, 'takes no image content'],
  [{ accepts: ['image'] }, { needs: ['image'], targets: ['N'], agent: 'A' }, undefined],
])('the filter, for %j and %j, says %s', (shape, route, reason) => {
  expect(exclusionOf(candidate('n', shape), route)?.reason).toBe(reason);
});

test('a cool-down honours a reset time, otherwise doubles with jitter, and ends with one trial', () => {
  const limited = (health, now, resetsAt, random = 0.5) =>
    afterTrouble(health, { kind: 'rate-limited', resetsAt }, '', now, random);
  expect(limited(HEALTHY, 0, 9_000_000).retryAt).toBe(9_000_000);
  const first = limited(HEALTHY, 0);
  expect([first.retryAt, limited(first, 10).retryAt, limited(first, 30_000).retryAt]).toEqual([30_000, 30_000, 90_000]);
  expect(limited(HEALTHY, 0, undefined, 0).retryAt).toBeLessThan(first.retryAt);
  expect([admitsWork(first, 0, 29_999), admitsWork(first, 0, 30_000), admitsWork(first, 1, 30_000)]).toEqual([
    false,
    true,
    false,
  ]);
  expect([afterWork(first, -1), afterWork(first, 1)]).toEqual([first, HEALTHY]);
});
