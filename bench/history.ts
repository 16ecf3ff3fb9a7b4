// How start-up, each command and memory grow with the number of tasks.
import assert from 'node:assert/strict';
import { poll } from '../src/base/async.ts';
import { repository } from '../tests/support/git.ts';
import { fillHistory } from '../tests/support/history.ts';
import { program, startMesh, startNode, stopAll } from '../tests/support/nodes.ts';
import { residentMb } from './memory.ts';
import { median, timed } from './statistics.ts';
import type { Row } from './table.ts';

const FEW = 100;
const ROUNDS = 5;
const OPEN_TASKS = 1000;

/** Each command's median time on a node with `total` stored tasks. */
async function commandTimes(total: number): Promise<Map<string, number>> {
  const node = await startNode('box', { agents: { a1: { program: ['tee', 'answer'] } } });
  const cwd = repository({ file: '' });
  const id = (await node.run(['delegate', '--detach', 'Find out why the test is flaky.'], { cwd })).stdout.trim();
  await node.run(['wait', id]);
  await fillHistory(node, total);
  const commands = [
    ...[
      'up',
      'status',
      'tasks',
      'tasks --open',
      'tasks --search nothing',
      'peers',
      'agents',
      'invite',
      'token',
      'logs',
    ],
    ...['show', 'wait', 'attach', 'cancel', 'diff', 'apply'].map((name) => `${name} ID`),
    ...['delegate hi', 'fanout hi', 'usage', 'audit', 'doctor', 'deployments', 'skills list', 'reload', 'down'],
  ];
  const times = new Map(commands.map((command): [string, number[]] => [command, []]));
  await node.run(['down']);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [command, all] of times) {
      const args = command.replace('ID', id.slice(0, 8)).split(' ');
      all.push(await timed(async () => assert.equal((await node.run(args, { cwd })).code, 0, command)));
    }
  }
  return new Map([...times].map(([command, all]) => [command, median(all)]));
}

async function openTasks(count: number): Promise<Row> {
  const load = { command: [process.execPath, program('load-agent')], slots: count, reuse: true };
  const { laptop, worker } = await startMesh({ laptop: {}, worker: { agents: { load } } });
  const api = await laptop.api();
  for (let i = 0; i < count; i++) await api.delegate({ to: 'worker', prompt: 'SLEEP 600000' });
  assert.ok(
    await poll(
      60_000,
      async () => (await api.tasks({ states: ['running'], limit: count, text: false })).tasks.length === count,
    ),
  );
  return {
    work: `Memory of a node with ${count} running tasks, the larger of caller and worker, MB`,
    ours: Math.max(residentMb(laptop.pid), residentMb(worker.pid)),
    target: { of: 'figure', bound: 'at most', must: 250, aim: 150 },
  };
}

export async function history({ scale }: { scale: number }): Promise<Row[]> {
  const total = Math.ceil(100_000 * scale);
  const few = await commandTimes(FEW).finally(stopAll);
  const many = await commandTimes(total).finally(stopAll);
  const targets: Record<string, Row['target']> = {
    up: { of: 'figure', bound: 'at most', must: 1000, aim: 400 },
    tasks: { of: 'ratio', bound: 'at most', must: 1.2 },
    'show ID': { of: 'ratio', bound: 'at most', must: 1.2 },
  };
  const rows = [...many].map(([command, ours]) => ({
    work: `\`${command}\` with ${total} stored tasks, ms`,
    ours,
    baseline: { name: `with ${FEW}`, figure: few.get(command) ?? Number.NaN },
    target: targets[command],
  }));
  return [...rows, await openTasks(Math.ceil(OPEN_TASKS * Math.min(1, scale))).finally(stopAll)];
}
