import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { shown, testAgent } from '../support/agents.ts';
import { debaters } from '../support/debaters.ts';
import { repository } from '../support/git.ts';
import { scratch, startMesh } from '../support/nodes.ts';

const RETRY = `export async function retry(work, tries = 3) {
  for (let n = 1; ; n++) {
    try {
      return await work();
    } catch (error) {
      if (n > tries) throw error;
      await sleep(100);
    }
  }
}
`;
const FIXED = RETRY.replace('n > tries', 'n >= tries');
const BACKING_OFF = FIXED.replace('sleep(100)', 'sleep(100 * 2 ** n)');

const tool = (title, kind, more = {}) => ({
  update: { sessionUpdate: 'tool_call', toolCallId: title, title, kind, status: 'completed', ...more },
});
const plan = (...states) => ({
  update: {
    sessionUpdate: 'plan',
    entries: ['Reproduce the failure', 'Fix the count of tries', 'Run the whole suite'].map((content, i) => ({
      content,
      status: states[i],
    })),
  },
});
const fix = (text, answer) => [
  plan('in_progress', 'pending', 'pending'),
  tool('Read src/retry.ts', 'read'),
  tool('npm test -- retry', 'execute', {
    status: 'failed',
    rawInput: { command: 'npm test -- retry' },
    rawOutput: 'expected 3 calls, got 4',
  }),
  tool('Edit src/retry.ts', 'edit', {
    content: [{ type: 'diff', path: 'src/retry.ts', oldText: RETRY, newText: text }],
  }),
  { write: ['src/retry.ts', text] },
  plan('completed', 'completed', 'in_progress'),
  { say: answer },
];

const DEBATE = {
  A: [
    { answer: 'Keep the file', reason: 'A file needs no server, and forty jobs a day do not strain it.' },
    {
      answer: 'Move to Postgres',
      reason: 'A job that runs twice bills a customer twice.',
      changed: 'I had missed that both workers can take one job.',
    },
  ],
  B: [
    {
      answer: 'Move to Postgres',
      reason: 'Two workers that read one file can both take the same job.',
      evidence: ['take() reads, then writes, with no lock'],
    },
    { answer: 'Move to Postgres', reason: 'SKIP LOCKED gives each job to one worker, and a crash rolls it back.' },
  ],
  C: [
    { answer: 'Use SQLite', reason: 'It has transactions, and still nothing to run or patch.' },
    { answer: 'Use SQLite', reason: 'Both workers are on one host today, so a server buys nothing yet.' },
  ],
  moderator: [
    {
      reasons: 'One side weighs upkeep, and the others correctness.',
      decision: 'continue',
      focus: 'Will the workers stay on one host?',
    },
    {
      reasons: 'A file cannot keep two workers off one job, and SQLite stops working once they are on two hosts.',
      answer: 'Move to Postgres',
    },
  ],
};

/** A mesh of scripted agents with something to show on every page. */
export async function scene() {
  const [dir, cast] = [scratch(), debaters()];
  const coder = (name, slots, description) =>
    testAgent({ script: join(dir, name) }, { slots, description, reuse: true });
  const reviewer = cast.agent({ description: 'Second opinions', reuse: true });
  const follow = (name, steps) => writeFileSync(join(dir, name), JSON.stringify(steps));
  const { laptop, old } = await startMesh({
    laptop: { agents: { coder: coder('laptop', 2, 'Documentation and small fixes'), reviewer } },
    gpu: { agents: { coder: coder('gpu', 4, 'Large refactors and tests'), reviewer } },
    mini: { agents: { coder: coder('mini', 2, 'SQL and migrations'), reviewer } },
    old: {},
  });
  await old.kill();
  const api = await laptop.api();
  const cwd = repository({ 'src/retry.ts': RETRY });

  follow('laptop', fix(RETRY.replace('100', '500'), 'The test looks timing-dependent, so I made the pause longer.'));
  follow(
    'mini',
    fix(BACKING_OFF, 'The loop ran **one try too many**. I fixed the bound, and made the pause grow with each try.'),
  );
  follow(
    'gpu',
    fix(
      FIXED,
      '## An off-by-one\n\nWith `tries = 3` the loop ran **four** times.\n\n| Check | Calls |\n|---|---|\n| `n > tries` | 4 |\n| `n >= tries` | 3 |\n\n- No caller relied on the extra try.\n- The pause is unchanged.',
    ),
  );
  cast.follow(DEBATE);
  const names = ['laptop', 'gpu', 'mini'];
  const ended = async (started) => (await api.wait(await started)).id;
  const [task, fanout, debate] = await Promise.all([
    ended(api.delegate({ to: 'gpu', cwd, prompt: 'Fix the flaky retry test' })),
    ended(
      api.fanout({
        to: names,
        cwd,
        prompt: 'Make retry stop after the last try',
        check: "grep 'n >= tries' src/retry.ts",
        permissions: 'approve-all',
      }),
    ),
    ended(
      api.debate({
        with: names.map((name) => `${name}/reviewer`),
        moderator: 'gpu/reviewer',
        rounds: 2,
        prompt: 'Two workers now share the job queue’s JSON file. What should we do?',
      }),
    ),
  ]);

  const waiting = async (to, prompt, ask) => {
    follow(to, [{ say: 'I need one more thing.' }, { ask }]);
    const { id } = await api.delegate({ to, prompt, permissions: 'approve-reads' });
    await expect.poll(shown(laptop, id)).toMatchObject({ state: 'waiting' });
    return id;
  };
  const [asking] = await Promise.all([
    waiting('mini', 'Add an index for the orders report', {
      title: 'Run the migration',
      rawInput: { command: 'psql "$DATABASE_URL" -f migrations/014_orders_index.sql' },
    }),
    waiting('gpu', 'Back off between retries', {
      kind: 'edit',
      title: 'Edit src/retry.ts',
      content: [{ type: 'diff', path: 'src/retry.ts', oldText: FIXED, newText: BACKING_OFF }],
    }),
  ]);
  return { laptop, cwd, task, fanout, debate, asking };
}
