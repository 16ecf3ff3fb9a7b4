import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { audited, shown } from '../support/agents.ts';
import { debaters } from '../support/debaters.ts';
import { git } from '../support/git.ts';
import { startMesh } from '../support/nodes.ts';

test('each debater reads its own checkout of one snapshot in every round, and cannot write', async () => {
  const cast = debaters();
  const { laptop } = await startMesh({ laptop: {}, one: cast.node(), two: cast.node() });
  const file = join(laptop.cwd, 'queue.txt');
  git(laptop.cwd, 'init', '-q');
  writeFileSync(file, 'as asked');
  const cite = (answer) => ({ answer, read: 'queue.txt', until: cast.gate });
  cast.follow({ A: [cite('yes')], B: [cite('yes')], C: [[{ write: 'mine' }, cite('no')], cite('no')] });

  const seats = ['--with', 'one', '--with', 'one', '--with', 'two'];
  const { id } = await laptop.json('debate', ...seats, '--no-moderator', '--detach', 'Move it?');
  await expect.poll(shown(laptop, id)).toMatchObject({ rounds: [{ turns: [{}, {}, { asked: 2 }] }] });
  writeFileSync(file, 'edited since');
  writeFileSync(cast.gate, '');

  const { rounds } = await laptop.json('wait', id);
  expect(rounds.flatMap(({ turns }) => turns.flatMap(({ position }) => position.evidence))).toEqual(
    Array(6).fill('as asked'),
  );
  const checkouts = [...new Set(audited(cast.log).map(({ cwd }) => cwd))];
  expect(checkouts.map((dir) => readdirSync(dir).sort())).toEqual(Array(3).fill(['.git', 'queue.txt']));
});
