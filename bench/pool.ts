// How well routed work fills unequal machines, how quickly a fan-out reaches many, and what one decision costs.
import assert from 'node:assert/strict';
import { exclusionOf } from '../src/pool/eligibility.ts';
import { Matcher } from '../src/pool/matcher.ts';
import { policies } from '../src/pool/policies.ts';
import { POLICY_NAMES } from '../src/pool/route.ts';
import { candidate } from '../tests/support/candidates.ts';
import { program, startMesh, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { median, seeded } from './statistics.ts';
import type { Row } from './table.ts';

const SLOTS = [1, 1, 2, 4, 8];
const CALLERS = 3;
const FANOUT_NODES = 20;

const loadAgent = (slots: number) => ({
  agents: { load: { command: [process.execPath, program('load-agent')], slots, reuse: true } },
});
const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** One central first-come queue with no overhead at all. */
function idealMakespan(durations: number[]): number {
  const freeAt = SLOTS.flatMap((slots) => Array<number>(slots).fill(0));
  for (const duration of durations) freeAt[freeAt.indexOf(Math.min(...freeAt))] = Math.min(...freeAt) + duration;
  return Math.max(...freeAt);
}

async function drive(callers: TestNode[], durations: number[], routing: (i: number) => object) {
  const apis = await Promise.all(callers.map((caller) => caller.api()));
  const start = Date.now();
  const waits = await Promise.all(
    durations.map(async (duration, i) => {
      const api = apis[i % apis.length];
      assert.ok(api);
      const task = await api.wait(await api.delegate({ ...routing(i), prompt: `SLEEP ${duration}` }));
      assert.equal(task.text, 'slept');
      return Date.now() - start - duration;
    }),
  );
  return { makespan: Date.now() - start, meanWait: mean(waits) };
}

async function scheduling(scale: number): Promise<Row[]> {
  const random = seeded(1);
  // Pareto: most take a few hundred milliseconds, and a few take many times that.
  const durations = Array.from({ length: Math.round(200 * scale) }, () =>
    Math.round(Math.min(250 / random() ** (1 / 1.5), 6000)),
  );
  const callerConfigs = Array.from({ length: CALLERS }, (_, i) => [`caller${i}`, {}]);
  const nodes = Object.values<TestNode>(
    await startMesh(Object.fromEntries([...callerConfigs, ...SLOTS.map((slots, i) => [`w${i}`, loadAgent(slots)])])),
  );
  const callers = nodes.slice(0, CALLERS);
  const blindly = (i: number) => ({ to: `w${i % SLOTS.length}` });
  await drive(callers, Array(30).fill(1), blindly);
  const ours = await drive(callers, durations, () => ({ policy: 'lowest-load' }));
  const blind = await drive(callers, durations, blindly);
  return [
    {
      work: `${durations.length} heavy-tailed tasks, lowest-load, ms`,
      ours: ours.makespan,
      baseline: { name: 'ideal central queue', figure: idealMakespan(durations) },
      target: { of: 'ratio', bound: 'at most', must: 1.05 },
    },
    {
      work: 'Their mean wait, ms',
      ours: ours.meanWait,
      baseline: { name: 'blind round-robin', figure: blind.meanWait },
    },
  ];
}

async function fanout(): Promise<Row> {
  const workers = Array.from({ length: FANOUT_NODES }, (_, i) => [`w${i}`, loadAgent(1)]);
  const [laptop] = Object.values<TestNode>(await startMesh(Object.fromEntries([['laptop', {}], ...workers])));
  assert.ok(laptop);
  const times: number[] = [];
  // The first starts the agents.
  for (let round = 0; round < 4; round++) {
    const start = performance.now();
    const done: { results: { text: string }[] } = await laptop.json('fanout', 'SLEEP 1000');
    times.push(performance.now() - start);
    assert.equal(done.results.filter(({ text }) => text === 'slept').length, FANOUT_NODES);
  }
  return {
    work: `Fan-out of a 1 s task to ${FANOUT_NODES} nodes, whole command, ms`,
    ours: median(times.slice(1)),
    target: { of: 'figure', bound: 'at most', must: 1200 },
  };
}

function decision(): Row {
  const random = seeded(2);
  const vocabulary =
    'refactoring reviews tests python rust typescript sql migrations frontend css kernel docs security performance debugging api cloud mobile compilers data'.split(
      ' ',
    );
  const words = (count: number) =>
    Array.from({ length: count }, () => vocabulary[Math.floor(random() * vocabulary.length)] ?? '');
  const all = Array.from({ length: 1000 }, (_, i) =>
    candidate(`n${i}`, {
      description: words(8).join(' '),
      tags: ['linux', ...words(2)],
      slots: 4,
      tasks: Math.floor(random() * 5),
    }),
  );
  const matcher = new Matcher();
  const slowest = POLICY_NAMES.map((policy) => {
    const times = Array.from({ length: 300 }, () => {
      const prompt = `Please look at the ${words(6).join(' and the ')} in this repository, and fix whatever is failing.`;
      const start = performance.now();
      const eligible = all.filter((one) => !exclusionOf(one, { policy, tags: ['linux'] }));
      const match = policy === 'best-fit' ? matcher.match(prompt, all) : () => 0;
      assert.ok(policies[policy](eligible, { match, lastTurn: () => 0, waitedMs: Number.POSITIVE_INFINITY, random }));
      return performance.now() - start;
    });
    return median(times);
  });
  return {
    work: 'One decision among 1,000 agents, slowest policy, ms',
    ours: Math.max(...slowest),
    target: { of: 'figure', bound: 'at most', must: 1 },
  };
}

export async function pool({ scale }: { scale: number }): Promise<Row[]> {
  return [decision(), ...(await scheduling(scale).finally(stopAll)), await fanout().finally(stopAll)];
}
