// What it costs to reach an agent through two nodes, beside two hops of the SDK relay and no relay at all.
import { type ChildProcess, spawn } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { program, startMesh, stopAll } from '../tests/support/nodes.ts';
import { type LoadFigures, type LoadOptions, measureLoad } from './acp-load.ts';
import { eachLine } from './lines.ts';
import { residentMb } from './memory.ts';
import { median } from './statistics.ts';
import type { Row, Target } from './table.ts';

interface Contender {
  name: string;
  argv: string[];
  rounds: LoadFigures[];
}

const ROUNDS = 3;
/** Memory counts as idle this long after start-up. */
const SETTLE_MS = 2000;

/** Targets are ratios to the SDK relay. */
const WORKLOADS: { work: string; key: keyof LoadFigures; target?: Target }[] = [
  {
    work: 'Streamed updates per second',
    key: 'updatesPerS',
    target: { of: 'ratio', bound: 'at least', must: 10, aim: 15 },
  },
  {
    work: 'Tasks per second, 32 at a time',
    key: 'tasksPerS',
    target: { of: 'ratio', bound: 'at least', must: 2, aim: 3 },
  },
  {
    work: 'Small turn, median, ms',
    key: 'turnP50Ms',
    target: { of: 'ratio', bound: 'at most', must: 1.25, aim: 0.75 },
  },
  { work: 'Small turn, 99th percentile, ms', key: 'turnP99Ms' },
  { work: 'One 8 MB message, ms', key: 'bigMessageMs' },
];

export async function relay({ scale }: { scale: number }): Promise<Row[]> {
  const loadAgent = [process.execPath, program('load-agent')];
  const hops: ChildProcess[] = [];
  try {
    const { laptop, worker } = await startMesh({
      laptop: {},
      worker: { agents: { load: { command: loadAgent, slots: 64, reuse: true } } },
    });
    const { cwd, env } = laptop;
    const farHop = await startHop(loadAgent, cwd, hops);
    const nearHop = await startHop([farHop], cwd, hops);

    const nodes = [await laptop.json('status'), await worker.json('status')] as { pid: number }[];
    await delay(SETTLE_MS);
    const memory: Row = {
      work: 'Memory of an idle node, MB',
      ours: Math.max(...nodes.map(({ pid }) => residentMb(pid))),
      baseline: { name: 'SDK relay hop', figure: Math.max(...hops.map(({ pid }) => residentMb(pid))) },
      target: { of: 'figure', bound: 'at most', must: 90, aim: 75 },
    };

    const direct = contender('direct stdio', loadAgent);
    const sdk = contender('SDK relay', [process.execPath, program('sdk-relay'), 'stdio', nearHop]);
    const ours = contender('acpmesh', laptop.argv('acp', '--to', 'worker'));
    await race([direct, sdk, ours], { scale, cwd, env });
    return [
      ...WORKLOADS.map(({ work, key, target }) => ({ work, target, ...compare(ours, sdk, key) })),
      memory,
      ...WORKLOADS.map(({ work, key }) => ({ work, ...compare(ours, direct, key) })),
    ];
  } finally {
    for (const hop of hops) hop.kill();
    await stopAll();
  }
}

const contender = (name: string, argv: string[]): Contender => ({ name, argv, rounds: [] });

/** Contenders take turns, so that a slow minute on the machine does not fall on one of them. */
async function race(contenders: Contender[], options: LoadOptions): Promise<void> {
  for (let round = 1; round <= ROUNDS; round++) {
    for (const { name, argv, rounds } of contenders) {
      console.error(`relay: round ${round} of ${ROUNDS}, ${name}`);
      rounds.push(await measureLoad(argv, options));
    }
  }
}

function compare(ours: Contender, baseline: Contender, key: keyof LoadFigures) {
  const figure = ({ rounds }: Contender) => median(rounds.map((round) => round[key]));
  return { ours: figure(ours), baseline: { name: baseline.name, figure: figure(baseline) } };
}

/** Starts a hop in front of `next`, adds it to `hops` and returns its URL. Like the nodes, it serves every round. */
function startHop(next: string[], cwd: string, hops: ChildProcess[]): Promise<string> {
  const args = [program('sdk-relay'), 'serve', '0', ...next];
  const hop = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  hops.push(hop);
  return new Promise((resolve, reject) => {
    eachLine(hop.stdout, resolve);
    hop.on('error', reject).on('exit', () => reject(new Error('the SDK relay exited before it listened')));
  });
}
