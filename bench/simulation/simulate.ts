import assert from 'node:assert/strict';
import type { PolicyName } from '../../src/pool/route.ts';
import { stopAll } from '../../tests/support/nodes.ts';
import { percentile, seeded } from '../statistics.ts';
import type { Row } from '../table.ts';
import { Clock, STEP_MS } from './clock.ts';
import { Caller, type Job, Worker, type World } from './world.ts';

const SLOTS = [1, 1, 2, 4];
const CALLERS = 5;
const MEAN_MS = 20_000;
const GIVE_UP_MS = 3_600_000;

export interface Scenario {
  seed: number;
  workers: number;
  jobs: number;
  /** The work that arrives, as a share of what all slots can do. */
  load: number;
  staleMs: number;
  policy: PolicyName;
}

const slotsOf = (worker: number) => SLOTS[worker % SLOTS.length] ?? 1;
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

/** Poisson arrivals, with Pareto durations of shape 2. */
function jobsOf({ jobs, load }: Scenario, slots: number, random: () => number): Job[] {
  const inSteps = (ms: number) => Math.ceil(ms / STEP_MS) * STEP_MS;
  let time = 0;
  return Array.from({ length: jobs }, (_, i) => {
    time -= (Math.log(random()) * MEAN_MS) / (slots * load);
    const duration = Math.min(MEAN_MS / 2 / Math.sqrt(random()), MEAN_MS * 15);
    return { id: `job${i}`, arrival: inSteps(time), duration: inSteps(duration), runs: [] };
  });
}

/** The waits in one central first-come queue that knows everything at once. */
function idealWaits(jobs: Job[], slots: number): number[] {
  const freeAt = Array<number>(slots).fill(0);
  return jobs.map(({ arrival, duration }) => {
    const earliest = Math.min(...freeAt);
    const start = Math.max(arrival, earliest);
    freeAt[freeAt.indexOf(earliest)] = start + duration;
    return start - arrival;
  });
}

/** Throws unless every job ran once, and no worker ever ran more than it has slots for. */
function checkRuns(jobs: Job[]): void {
  const endings = new Map<string, number[]>();
  for (const { id, runs } of jobs) assert.equal(runs.length, 1, `${id} ran ${runs.length} times`);
  const all = jobs.flatMap(({ runs, duration }) => runs.map((run) => ({ ...run, duration })));
  for (const { at, worker, duration } of all.sort((a, b) => a.at - b.at)) {
    const running = [...(endings.get(worker) ?? []).filter((end) => end > at), at + duration];
    assert.ok(running.length <= slotsOf(Number(worker)), `worker ${worker} ran ${running.length} jobs at once`);
    endings.set(worker, running);
  }
}

export async function simulate(scenario: Scenario) {
  const { seed, staleMs, policy } = scenario;
  const random = seeded(seed);
  const slots = Array.from({ length: scenario.workers }, (_, i) => slotsOf(i));
  const jobs = jobsOf(scenario, sum(slots), random);
  const clock = new Clock(random);
  const counts = { ended: 0, refusals: 0, reservations: 0 };
  const world: World = { clock, staleMs, workers: new Map(), callers: [], counts };
  try {
    for (const [i, count] of slots.entries()) world.workers.set(String(i), new Worker(String(i), count, world));
    for (let i = 0; i < CALLERS; i++) world.callers.push(new Caller(`caller${i}`, world));
    for (const [i, job] of jobs.entries())
      clock.after(job.arrival, () => world.callers[i % CALLERS]?.start(job, { policy }));
    while (counts.ended < jobs.length && Date.now() < GIVE_UP_MS) await clock.step();
  } finally {
    clock.stop();
  }
  checkRuns(jobs);
  const waits = jobs.map(({ arrival, runs }) => (runs[0]?.at ?? 0) - arrival);
  return { ...counts, waits, ideal: idealWaits(jobs, sum(slots)) };
}

const SCENARIOS = [
  { workers: 1000, load: 0.9 },
  // A caller whose tasks wait stands in line at every agent, which is slow to simulate for a thousand.
  { workers: 100, load: 1.5 },
];

export async function simulation({ scale }: { scale: number }): Promise<Row[]> {
  const scenario = { seed: 1, staleMs: 5000, policy: 'lowest-load' } as const;
  const rows: Row[] = [];
  for (const { workers, load } of SCENARIOS) {
    const size = { workers: Math.round(workers * scale), jobs: Math.round(workers * 6 * scale), load };
    const before = process.cpuUsage();
    const { waits, ideal, refusals, reservations } = await simulate({ ...size, ...scenario }).finally(stopAll);
    const { user, system } = process.cpuUsage(before);
    const versus = (of: (waits: number[]) => number) => ({
      ours: of(waits),
      baseline: of(ideal) > 0 ? { name: 'ideal central queue', figure: of(ideal) } : undefined,
    });
    const title = `${size.workers} workers, load ${load}`;
    rows.push(
      { work: `${title}: mean wait, ms`, ...versus((all) => sum(all) / all.length) },
      { work: '  99th percentile, ms', ...versus((all) => percentile(all, 0.99)) },
      { work: '  busy answers for each task', ours: refusals / size.jobs },
      { work: '  reservations for each task', ours: reservations / size.jobs },
      { work: '  processor time for each task, ms', ours: (user + system) / 1000 / size.jobs },
    );
  }
  return rows;
}
