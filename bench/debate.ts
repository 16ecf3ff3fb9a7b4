// What a debate costs in model input, against one in which everyone reads everything, and what the mesh adds to a round.
import assert from 'node:assert/strict';
import type { Client } from '../src/client/client.ts';
import { fill, PROMPTS } from '../src/debate/prompts.ts';
import { debaters } from '../tests/support/debaters.ts';
import { repository } from '../tests/support/git.ts';
import { startMesh, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { median, seeded, timed } from './statistics.ts';
import type { Row } from './table.ts';

const LABELS = [...'ABCDE'];
const ROUNDS = 3;
const QUESTION = 'Should we move this queue to Postgres?';
const VOCABULARY = 'the queue is a file that two workers read so one job can run twice unless transactions lock it';

const random = seeded(3);
const vocabulary = VOCABULARY.split(' ');
const words = (count: number) =>
  Array.from({ length: count }, () => vocabulary[Math.floor(random() * vocabulary.length)]).join(' ');

/** 600 words, with a reason and evidence that fill their caps: the worst case for us. */
const reply = (answer: string) => ({
  prose: words(359),
  answer,
  reason: words(120),
  evidence: [words(40), words(40), words(40)],
});

async function ours(api: Client, cwd?: string): Promise<number> {
  const input = { prompt: QUESTION, with: LABELS, moderator: 'judge', rounds: ROUNDS, earlyStop: false };
  const { outcome, rounds, usage } = await api.wait(await api.debate({ ...input, cwd }));
  assert.equal(outcome, 'verdict');
  assert.deepEqual(
    rounds?.map(({ turns }) => turns.filter(({ position }) => position?.answer).length),
    Array(ROUNDS).fill(LABELS.length),
  );
  return usage?.inputTokens ?? Number.NaN;
}

/** The same agents and prompts, with full answers passed to everyone. Its moderator reads only the last round. */
async function everyoneReadsEverything(api: Client): Promise<number> {
  const terms = { question: QUESTION, rounds: ROUNDS, answer: PROMPTS.freeAnswer };
  const opening = (label: string) =>
    fill(PROMPTS.opening, { ...terms, label, format: fill(PROMPTS.positionFormat, terms) });
  const ask = async (to: string, prompt: string) => api.wait(await api.delegate({ to, prompt }));
  const textsOf = (some: { text: string }[]) => some.map(({ text }) => text).join('\n');

  let tasks = await Promise.all(LABELS.map((label) => ask(label, opening(label))));
  for (let round = 2; round <= ROUNDS; round++) {
    const next = tasks.map(async ({ id }) => {
      const positions = textsOf(tasks.filter((other) => other.id !== id));
      return api.wait(await api.send({ id, prompt: fill(PROMPTS.rebuttal, { ...terms, round, positions }) }));
    });
    tasks = await Promise.all(next);
  }
  const closing = { ...terms, round: ROUNDS, positions: textsOf(tasks), format: fill(PROMPTS.verdictFormat, terms) };
  const all = [...tasks, await ask('judge', fill(PROMPTS.moderator, closing))];
  assert.ok(all.every(({ state }) => state === 'completed'));
  return all.reduce((sum, { usage }) => sum + (usage?.inputTokens ?? Number.NaN), 0);
}

async function measure(scale: number): Promise<Row[]> {
  const cast = debaters();
  cast.follow({
    ...Object.fromEntries(LABELS.map((label, i) => [label, [reply(i % 2 ? 'no' : 'yes')]])),
    moderator: [{ reasons: words(100), focus: words(25), answer: 'yes' }],
  });
  const hosts = [...LABELS, 'judge'].map((name) => [name, cast.node({ reuse: true })]);
  const [laptop] = Object.values<TestNode>(await startMesh(Object.fromEntries([['laptop', {}], ...hosts])));
  assert.ok(laptop);
  const api = await laptop.api();
  // This also starts the agents.
  const [input, baseline] = [await ours(api), await everyoneReadsEverything(api)];
  const roundMs = async (cwd?: string) => {
    const times: number[] = [];
    for (let run = 0; run < 15 * scale; run++) times.push(await timed(() => ours(api, cwd)));
    return median(times) / ROUNDS;
  };
  return [
    {
      work: 'Model input of 5 debaters, 3 rounds, 600-word answers, characters',
      ours: input,
      baseline: { name: 'everyone reads everything', figure: baseline },
      target: { of: 'ratio', bound: 'at most', must: 0.5 },
    },
    {
      work: 'One moderated round of agents that answer at once, ms',
      ours: await roundMs(),
      target: { of: 'figure', bound: 'at most', must: 50 },
    },
    {
      work: 'The same in a repository, with its snapshot and checkouts, ms',
      ours: await roundMs(repository({ 'queue.ts': words(600) })),
    },
  ];
}

export const debate = ({ scale }: { scale: number }): Promise<Row[]> => measure(scale).finally(stopAll);
