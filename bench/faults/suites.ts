// The full fault run and the soak. Both take root and many minutes.
import { stopAll } from '../../tests/support/nodes.ts';
import { median } from '../statistics.ts';
import type { Row } from '../table.ts';
import { residentMiB } from '../usage.ts';
import { startCluster } from './cluster.ts';
import { ALL_FAULTS } from './faults.ts';
import { chooseSeed, faultRun, type Outcome } from './run.ts';

const SOAK_SECONDS = 1200;
const SOAK_JOBS_PER_SECOND = 8;
const SAMPLE_MS = 2000;

function rowsOf({ evidence: { requests, runs, watches, nodes }, history, violations, report }: Outcome): Row[] {
  if (report) {
    console.error(report);
    process.exitCode = 1;
  }
  const accepted = new Set(requests.filter((request) => request.accepted).map(({ id }) => id));
  const states = new Map(nodes.flatMap(({ tasks }) => tasks.map(({ id, state }) => [id, state] as const)));
  const ended = (state: string) => [...accepted].filter((id) => states.get(id) === state).length;
  return [
    { work: 'Jobs accepted', ours: accepted.size },
    ...['completed', 'cancelled', 'failed', 'interrupted'].map((state) => ({ work: `  ${state}`, ours: ended(state) })),
    { work: 'Requests refused', ours: requests.filter((request) => !request.accepted).length },
    { work: 'Turns that agents ran', ours: runs.length },
    { work: 'Watchers', ours: watches.length },
    { work: 'Faults', ours: history.length },
    { work: 'Broken promises', ours: violations.length, target: { of: 'figure', bound: 'at most', must: 0 } },
  ];
}

function announcedSeed(): number {
  const seed = chooseSeed();
  console.error(`ACPMESH_SEED=${seed}`);
  return seed;
}

export async function faults({ scale }: { scale: number }): Promise<Row[]> {
  const plan = { seed: announcedSeed(), jobs: Math.round(5000 * scale), perSecond: 20, faults: ALL_FAULTS };
  try {
    return rowsOf(await faultRun(await startCluster(), plan));
  } finally {
    await stopAll();
  }
}

export async function soak({ scale }: { scale: number }): Promise<Row[]> {
  const jobs = Math.round(SOAK_SECONDS * SOAK_JOBS_PER_SECOND * scale);
  // A restart would hide any growth.
  const lanes = ALL_FAULTS.map((lane) => lane.filter((fault) => !fault.startsWith('kill node')));
  let sampler: NodeJS.Timeout | undefined;
  try {
    const cluster = await startCluster();
    const samples: number[][] = [];
    sampler = setInterval(() => samples.push(cluster.machines.map(({ node }) => residentMiB(node.pid))), SAMPLE_MS);
    const plan = { seed: announcedSeed(), jobs, perSecond: SOAK_JOBS_PER_SECOND, faults: lanes };
    const outcome = await faultRun(cluster, plan);
    const perQuarter = (jobs / SOAK_JOBS_PER_SECOND / 4) * (1000 / SAMPLE_MS);
    const memory = cluster.machines.map(({ name, role }, i): Row => {
      const quarter = (n: number) =>
        median(samples.slice(n * perQuarter, (n + 1) * perQuarter).map((all) => all[i] ?? 0));
      console.error(`${name}, MiB in each quarter: ${[0, 1, 2, 3].map((n) => quarter(n).toFixed(1)).join(', ')}`);
      return {
        work: `Memory of ${role} ${name} in the last quarter, MiB`,
        ours: quarter(3),
        baseline: { name: 'second quarter', figure: quarter(1) },
        target: { of: 'ratio', bound: 'at most', must: 1.1 },
      };
    });
    return [...rowsOf(outcome), ...memory];
  } finally {
    clearInterval(sampler);
    await stopAll();
  }
}
