import { expect, test } from 'vitest';
import { simulate } from '../../bench/simulation/simulate.ts';

const scenario = { seed: 1, workers: 20, jobs: 150, load: 1.2, staleMs: 5000, policy: 'lowest-load' } as const;

test('with stale load reports, tasks do not bounce between full agents, and a seed repeats its run', async () => {
  const outcome = await simulate(scenario);
  expect(outcome.ended).toBe(scenario.jobs);
  expect(outcome.refusals).toBeGreaterThan(0);
  expect(outcome.refusals).toBeLessThan(scenario.jobs * 3);
  expect(await simulate(scenario)).toEqual(outcome);
});
