// How soon a small change in a large repository reaches an agent, and what a large transfer costs in memory.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { MIB } from '../src/base/limits.ts';
import { listProcesses } from '../src/base/process-table.ts';
import { git, repository } from '../tests/support/git.ts';
import { program, scratch, startMesh, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { residentMb } from './memory.ts';
import { median } from './statistics.ts';
import type { Row } from './table.ts';

const ROUNDS = 7;

const start = () =>
  startMesh({
    laptop: {},
    worker: { agents: { load: { command: [process.execPath, program('load-agent')], reuse: true } } },
  });

/** Both directions of the one peer connection, by the kernel's count. */
function linkBytes({ address }: TestNode, other: TestNode): number {
  const ports = [address, other.address].map((one) => `sport = :${one.split(':')[1]}`).join(' or ');
  const sockets = execFileSync('ss', ['-tinH', 'state', 'established', `( ${ports} )`], { encoding: 'utf8' });
  return [...sockets.matchAll(/bytes_(?:acked|received):(\d+)/g)].reduce((sum, [, bytes]) => sum + Number(bytes), 0);
}

/** From the command's start until the agent's first words, which it can only say once it has started. */
async function untilAnswer(laptop: TestNode, cwd: string): Promise<number> {
  const began = performance.now();
  const command = laptop.spawn(['delegate', '--to', 'worker', 'hello'], { cwd });
  const answered = new Promise<number>((resolve) =>
    command.child.stdout.once('data', () => resolve(performance.now())),
  );
  assert.equal((await command.done).stdout, 'hello\n');
  return (await answered) - began;
}

async function smallChange(scale: number): Promise<Row[]> {
  const count = Math.round(20_000 * scale);
  const files = Array.from({ length: count }, (_, i) => [
    `src/${i % 40}/${i % 23}/file${i}.ts`,
    `// ${i}\n${'export const x = 1;\n'.repeat(40)}`,
  ]);
  const repo = repository(Object.fromEntries(files));
  const remote = scratch();
  git(remote, 'init', '-q', '--bare');
  git(repo, 'push', '-q', remote, 'main');
  const { laptop, worker } = await start();
  const first = await untilAnswer(laptop, repo);

  const [ours, byHand, bytes]: [number[], number[], number[]] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    appendFileSync(join(repo, `src/${round}/${round}/file${round}.ts`), '// changed\n');
    const before = linkBytes(laptop, worker);
    ours.push(await untilAnswer(laptop, repo));
    bytes.push(linkBytes(laptop, worker) - before);

    const began = performance.now();
    git(repo, 'commit', '-qam', 'Change');
    git(repo, 'push', '-q', remote, 'main');
    git(remote, 'worktree', 'add', '-q', '--detach', join(scratch(), 'checkout'), 'main');
    byHand.push(performance.now() - began);
  }
  const baseline = { name: 'commit, push, worktree add', figure: median(byHand) };
  return [
    {
      work: `One changed file of ${count} to a started agent, ms`,
      ours: median(ours),
      baseline,
      target: { of: 'ratio', bound: 'at most', must: 1 / 3 },
    },
    {
      work: 'What that sends over the link, KB',
      ours: median(bytes) / 1000,
      target: { of: 'figure', bound: 'at most', must: 50 },
    },
    { work: 'The same repository for the first time, ms', ours: first },
  ];
}

/** The resident memory of a node and of the git processes that it has started. */
const familyMb = (pid: number) =>
  residentMb(...listProcesses().flatMap((row) => (row.pid === pid || row.parent === pid ? row.pid : [])));

async function largeTransfer(scale: number): Promise<Row[]> {
  const repo = repository({ small: '' });
  const { laptop, worker } = await start();
  await untilAnswer(laptop, repo);
  const size = Math.round(1024 * scale);
  // Half in one file and half in many, none of it compressible.
  for (let i = 0; i < size; i++) appendFileSync(join(repo, i % 2 ? 'large' : `file${i}`), randomBytes(MIB));
  const nodes = [laptop, worker].map(({ pid }) => ({ pid, idle: familyMb(pid) }));
  let extra = 0;
  const sampler = setInterval(() => {
    extra = Math.max(extra, ...nodes.map(({ pid, idle }) => familyMb(pid) - idle));
  }, 100);
  const ms = await untilAnswer(laptop, repo).finally(() => clearInterval(sampler));
  return [
    {
      work: `Extra memory for a ${size} MiB tree, either node with its git, MB`,
      ours: extra,
      target: { of: 'figure', bound: 'at most', must: 100 },
    },
    { work: 'Its time to a started agent, s', ours: ms / 1000 },
  ];
}

export async function workspace({ scale }: { scale: number }): Promise<Row[]> {
  return [...(await smallChange(scale).finally(stopAll)), ...(await largeTransfer(scale).finally(stopAll))];
}
