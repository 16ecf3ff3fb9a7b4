import { setMaxListeners } from 'node:events';
import { cpSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { ignore, poll, within } from '../../src/base/async.ts';
import { check, type Violation } from './checker.ts';
import { type Cluster, KEEP_SECONDS } from './cluster.ts';
import { Dice } from './dice.ts';
import type { Evidence } from './evidence.ts';
import { type FaultName, inflict } from './faults.ts';
import { holdingsOf, readLedger, stuckCheckouts, surprisesOf, viewsOf } from './inspect.ts';
import { Workload } from './workload.ts';

const OPEN_JOBS = 300;
/** After the last fault, how long the jobs get to end, and then the nodes to fall quiet. */
const DRAIN_MS = 60_000;
const SETTLE_MS = 30_000;

export interface Plan {
  seed: number;
  jobs: number;
  perSecond: number;
  faults: FaultName[][];
}

export interface Outcome {
  evidence: Evidence;
  violations: Violation[];
  /** Each fault, in order. */
  history: { at: number; fault: FaultName; victim: string }[];
  /** Says how to repeat a run that broke a promise, and where its evidence and logs are. */
  report?: string;
}

export const chooseSeed = (): number => Number(process.env.ACPMESH_SEED ?? Date.now() % 1_000_000);

/** Waits until the nodes hold nothing, or should long have ceased to, and then takes the evidence. */
export async function gather(
  cluster: Cluster,
  { requests, watches }: Pick<Evidence, 'requests' | 'watches'>,
  patienceMs = SETTLE_MS,
): Promise<Evidence> {
  const { machines } = cluster;
  const settle = async () => {
    const take = () => Promise.all(machines.map((machine) => holdingsOf(cluster, machine)));
    await poll(patienceMs, async () => {
      const nodes = (await take()).map((node) => ({ ...node, tasks: [], stuckCheckouts: [], surprises: [] }));
      const open = await Promise.all(machines.map(async ({ api }) => (await api.status()).openTasks));
      return !open.some(Boolean) && check({ requests: [], runs: [], watches: [], nodes }).length === 0;
    });
    return take();
  };
  await sleep(KEEP_SECONDS * 1000);
  const holdings = await settle();
  const accepted = requests.filter((request) => request.accepted).map(({ id }) => id);
  const views = await Promise.all(machines.map((machine) => viewsOf(machine, accepted)));
  const runs = readLedger(cluster);
  // A checkout whose changes could not be stored is kept for its task, which says so.
  const unstored = new Set(views.flat().flatMap(({ id, error }) => (error?.includes('still in the task') ? id : [])));
  const kept = runs.filter(({ token }) => unstored.has(token)).map(({ cwd }) => cwd);
  const stuck = await Promise.all(
    machines.map((machine) => stuckCheckouts(cluster, machine, kept).catch((error) => [`${machine.name}: ${error}`])),
  );
  const surprises = machines.map(surprisesOf);
  const nodes = holdings.map((node, i) => ({
    ...node,
    tasks: views[i] ?? [],
    stuckCheckouts: stuck[i] ?? [],
    surprises: surprises[i] ?? [],
  }));
  return { requests, watches, runs, nodes };
}

/** Keeps what is needed to look into a failure, and says where. */
function keep({ machines }: Cluster, seed: number, found: object): string {
  const dir = mkdtempSync(join(tmpdir(), 'acpmesh-faults-'));
  writeFileSync(join(dir, 'outcome.json'), JSON.stringify(found));
  for (const { name, disk } of machines)
    cpSync(join(disk, 'home'), join(dir, name), { recursive: true, filter: (path) => !path.endsWith('.sock') });
  return `The run failed with ACPMESH_SEED=${seed}. Its evidence and the nodes' homes are in ${dir}`;
}

async function drive(cluster: Cluster, { seed, jobs, perSecond, faults }: Plan, history: Outcome['history']) {
  const dice = new Dice(seed);
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const workload = new Workload(cluster, over.signal);
  const open = new PQueue({ concurrency: OPEN_JOBS });
  const tell = (fault: FaultName, victim: string) => void history.push({ at: Date.now(), fault, victim });
  let started = 0;
  const inflicting = faults.map((lane) => inflict(cluster, lane, dice.fork(), () => started === jobs, tell));
  const starting = async () => {
    for (const begin = Date.now(); started < jobs; started++) {
      await sleep(Math.max(0, begin + (started * 1000) / perSecond - Date.now()), undefined, { signal: over.signal });
      const [number, own] = [started, dice.fork()];
      open.add(() => workload.job(number, own)).catch(ignore);
    }
  };
  try {
    await Promise.all([starting(), ...inflicting]);
    // Jobs that hang are the checker's to find.
    for (let left = Number.POSITIVE_INFINITY; open.size + open.pending < left; await within(DRAIN_MS, open.onIdle()))
      left = open.size + open.pending;
  } finally {
    started = jobs;
    open.clear();
    over.abort();
    await Promise.allSettled(inflicting);
  }
  return workload;
}

/** Pushes the jobs through the cluster while the faults go on, and checks what is left. */
export async function faultRun(cluster: Cluster, plan: Plan): Promise<Outcome> {
  const history: Outcome['history'] = [];
  try {
    const evidence = await gather(cluster, await drive(cluster, plan, history));
    const outcome = { evidence, violations: check(evidence), history };
    const lines = outcome.violations.slice(0, 30).map(({ promise, detail }) => `\n  ${promise}: ${detail}`);
    return { ...outcome, report: lines.length > 0 ? keep(cluster, plan.seed, outcome) + lines.join('') : undefined };
  } catch (cause) {
    throw new Error(keep(cluster, plan.seed, { history }), { cause });
  }
}
