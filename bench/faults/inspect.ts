// Gathers the evidence once the faults have stopped: from the agents' ledger, the system, and each node.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import PQueue from 'p-queue';
import { ignore } from '../../src/base/async.ts';
import { readText } from '../../src/base/files.ts';
import type { Task } from '../../src/tasks/task.ts';
import { subfolders } from '../../src/workspace/checkouts.ts';
import { type Cluster, descriptorsOf, type Machine, othersOn, peersOf } from './cluster.ts';
import type { Order, Remains, Run, View } from './evidence.ts';
import { AUTHOR } from './workload.ts';

export function readLedger({ ledger }: Cluster): Run[] {
  const runs = new Map<string, Run>();
  for (const line of readFileSync(ledger, 'utf8').split('\n').filter(Boolean)) {
    const entry: Run = JSON.parse(line);
    runs.set(entry.run, { ...runs.get(entry.run), ...entry });
  }
  return [...runs.values()];
}

function viewOf({ id, parent, state, turns, text, error, attempts }: Task): View {
  return { id, parent, state, turns, text, error: error?.message, moved: attempts.length > 0 };
}

/** Every task that a node has or can find, as `show` gives it. */
export async function viewsOf({ api, role }: Machine, accepted: string[]): Promise<View[]> {
  const ids = new Set(role === 'member' ? accepted : []);
  for (let before: string | undefined, more = true; more; ) {
    const { tasks } = await api.tasks({ limit: 1000, before, children: true, text: false });
    for (const { id } of tasks) ids.add(id);
    before = tasks.at(-1)?.id;
    more = before !== undefined;
  }
  // A task that never reached its target is known to its caller alone.
  const shown = await new PQueue({ concurrency: 16 }).addAll(
    [...ids].map((id) => () => api.show({ id }).catch(ignore)),
  );
  return shown.flatMap((task) => (task ? viewOf(task) : []));
}

/** A node hands out the checkout that was left longest ago, so as many tasks as it has checkouts should visit all. */
export async function stuckCheckouts(cluster: Cluster, { name, disk, host }: Machine, kept: string[]) {
  const { api } = cluster.machine(AUTHOR);
  const projects = subfolders(join(disk, 'home-work', 'projects'));
  const checkouts = projects.flatMap(subfolders).filter((dir) => /^\d+$/.test(basename(dir)));
  const probe = `probe-${randomUUID()}`;
  for (const [i] of checkouts.entries()) {
    const prompt = JSON.stringify({ token: `${probe}-${i}`, chunks: 1, pause: 0 } satisfies Order);
    await api.wait({ ...(await api.delegate({ to: name, prompt, cwd: cluster.project })), timeout: 30 });
  }
  const visited = readLedger(cluster).flatMap(({ token, cwd }) => (token.startsWith(probe) ? cwd : []));
  return checkouts
    .map((dir) => `/${relative(host.root, dir)}`)
    .filter((dir) => ![...kept, ...visited].some((cwd) => cwd.startsWith(`${dir}/`)));
}

/** What a node's own safety net caught. */
export const surprisesOf = ({ disk }: Machine): string[] =>
  (readText(join(disk, 'home', 'logs', 'node.log')) ?? '')
    .split('\n')
    .filter((line) => line.includes('unexpected error'));

/** What a node holds and believes now. */
export async function holdingsOf(
  cluster: Cluster,
  machine: Machine,
): Promise<Omit<Remains, 'tasks' | 'stuckCheckouts' | 'surprises'>> {
  const { name, api, node } = machine;
  const agents = (await api.agents()).agents.filter(({ online }) => online);
  const others = await othersOn(machine);
  return {
    name,
    load: Object.fromEntries(agents.map(({ target, running, queued }) => [target, running + queued])),
    processes: others.map((pid) => `${pid} ${readText(`/proc/${pid}/comm`)?.trim()}`),
    descriptors: { before: machine.descriptors, after: descriptorsOf(node) },
    peers: await peersOf(cluster, machine),
  };
}
