import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { DebateDetails } from '../../src/debate/schema.ts';
import { audited, shown } from '../support/agents.ts';
import { debaters } from '../support/debaters.ts';
import { startMesh, startNode } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';

const [yes, no] = ['yes', 'no'].map((answer) => ({ answer, reason: `because ${answer}` }));
const moderator = [
  { reasons: 'open', focus: 'Is it safe?' },
  { reasons: 'weighed', answer: 'yes' },
];
const turnsIn = (log) =>
  audited(log)
    .map(({ part, round }) => part + round)
    .sort();
const halfOfRoundTwo = { rounds: [{}, { turns: [{ state: 'completed' }, { state: 'running' }] }] };

/** B is persuaded in the second round, once the gate opens. */
function gated() {
  const cast = debaters();
  cast.follow({ A: [yes], B: [no, { ...yes, changed: 'A', until: cast.gate }], C: [yes], moderator });
  return cast;
}

async function reachGate(node, cast, ...flags) {
  const { id } = await node.json('debate', ...flags, '--detach', 'Move it?');
  await expect.poll(shown(node, id)).toMatchObject(halfOfRoundTwo);
  await expect.poll(() => turnsIn(cast.log)).toContain('B2');
  return id;
}

test('openings are asked for in parallel', async () => {
  const cast = debaters();
  cast.follow({ '*': [{ ...yes, until: cast.gate }] });
  const node = await startNode('solo', cast.node({ slots: 2 }));
  await node.run(['debate', '--detach', 'Move it?']);
  await expect.poll(() => turnsIn(cast.log)).toEqual(['A1', 'B1']);
  await node.run(['cancel', (await node.json('tasks'))[0].id]);
});

test('goes on after a crash of the calling node, and repeats no turn and no notice', async () => {
  const cast = gated();
  const { laptop } = await startMesh({ laptop: {}, one: cast.node(), two: cast.node() });
  const id = await reachGate(laptop, cast);
  const running = DebateDetails.parse(await laptop.json('show', id));
  expect([running.outcome, running.tally.final.length]).toEqual([undefined, 2]);
  await laptop.kill();
  writeFileSync(cast.gate, '');
  await laptop.up();
  const { code, stdout, stderr } = await laptop.run(['attach', id]);
  expect([code, stdout, stderr.match(/^Round \d/gm)]).toEqual([0, 'yes\n', ['Round 1', 'Round 2']]);
  expect(turnsIn(cast.log)).toEqual(['A1', 'A2', 'B1', 'B2', 'moderator1', 'moderator2']);
});

test.each(['a crash', 'down'])('on one machine, %s costs only the turn that it cut', async (how) => {
  const cast = gated();
  const node = await startNode('solo', cast.node());
  const id = await reachGate(node, cast);
  await (how === 'down' ? node.run(['down', '--now']) : node.kill());
  writeFileSync(cast.gate, '');
  await node.up();
  expect(await node.json('wait', id)).toMatchObject({ outcome: 'consensus', dropped: [], switches: [{ label: 'B' }] });
  expect(turnsIn(cast.log)).toEqual(['A1', 'A2', 'B1', 'B2', 'B2', 'moderator1', 'moderator2']);
  expect(audited(cast.log).at(-2).prompt).toMatch(/Move it\?.*because no.*because yes/s);
});

test('a turn that ends while the node stops is kept, and lost sessions are replaced', async () => {
  const cast = debaters();
  cast.follow({ A: [yes], B: [{ ...no, until: cast.gate }] });
  const node = await startNode('solo', cast.node());
  const { id } = await node.json('debate', '--no-moderator', '--detach', 'Move it?');
  await expect.poll(() => turnsIn(cast.log)).toEqual(['A1', 'B1']);
  const down = node.run(['down']);
  await expect.poll(async () => (await node.json('status')).agents[0].ready).toBe(false);
  writeFileSync(cast.gate, '');
  await down;
  await node.up();
  expect(await node.json('wait', id)).toMatchObject({ outcome: 'split', dropped: [] });
  expect(turnsIn(cast.log)).toEqual(['A1', 'A2', 'B1', 'B2']);
});

test('a debater whose node goes silent is dropped, and so is one that is offline from the start', async () => {
  const cast = gated();
  const { laptop, two } = await startMesh({ laptop: { debate: { patience: 1 } }, one: cast.node(), two: cast.node() });
  const flags = ['--with', 'one', '--with', 'two', '--with', 'one', '--moderator', 'one'];
  const { id } = await laptop.json('debate', ...flags, '--detach', 'Move it?');
  await expect.poll(() => turnsIn(cast.log)).toContain('B2');
  await two.kill();
  expect(await laptop.json('wait', id)).toMatchObject({
    outcome: 'verdict',
    dropped: [{ peer: 'two', reason: 'two is unreachable.' }],
  });
  cast.follow({});
  expect(await laptop.json('debate', '--with', 'one', '--with', 'two', 'Move it?')).toMatchObject({
    outcome: 'no-quorum',
    dropped: [{ peer: 'two', reason: expect.stringContaining('offline') }],
  });
  expect(turnsIn(cast.log)).toEqual([]);
  writeFileSync(cast.gate, '');
  await two.up();
});

test('--timeout stops the agents and returns what there is', async () => {
  const cast = gated();
  const node = await startNode('solo', cast.node({ reuse: true, slots: 3 }));
  const flags = ['--with', 'solo', '--with', 'solo', '--with', 'solo', '--no-moderator', '--timeout', '5'];
  const { code, stdout } = await node.run(['debate', ...flags, '--json', 'Move it?']);
  expect(code).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({
    text: 'yes',
    stopped: 'timeout',
    headline: 'Majority of 2 of 3 debaters; the debate was cut short.',
    dropped: [],
  });
  expect(await node.json('tasks', '--open', '--children')).toEqual([]);
});

test('a terminal shows each round as it goes, and Ctrl-C cancels', async () => {
  const cast = gated();
  const node = await startNode('solo', cast.node());
  const terminal = onTerminal(node, ['debate', 'Move it?'], { NO_COLOR: '1' });
  await expect.poll(() => terminal.stdout).toMatch(/Round 1 of 3.*Is it safe.*Round 2 of 3.*B \(solo\/a\) +running/s);
  terminal.child.stdin.write('\u0003');
  expect((await terminal.done).code).toBe(130);
  const [{ id }] = await node.json('tasks');
  expect(await node.json('show', id)).toMatchObject({ state: 'cancelled', stopped: 'cancelled', dropped: [] });
  await expect.poll(() => audited(cast.log).filter(({ pid }) => isAlive(pid))).toEqual([]);
});

test("the Markdown transcript is complete, fits a pull request, and keeps agents' text as text", async () => {
  const cast = debaters();
  const rude = '<img src=x> @team ![a](b) \u001b[2J';
  cast.follow({
    A: [{ ...yes, reason: rude, prose: `\`\`\`\`\n</details> ${rude}`, evidence: ['queue.ts:7 races'] }],
    B: [no, { ...yes, changed: 'the race', prose: 'word '.repeat(20_000) }],
    moderator,
  });
  const node = await startNode('solo', cast.node());
  const { id, children } = await node.json('debate', 'Move it?');
  const { stdout } = await node.run(['show', id, '--markdown']);
  expect(stdout).toMatch(
    /^## Debate: Move it\?\n\n\*\*Answer: yes\*\*.*Consensus.*### Round 1.*queue.ts:7 races.*Is it safe.*### Round 2.*the race.*Start of the reply.*weighed/s,
  );
  expect(stdout.length).toBeLessThan(65_536);
  expect(stdout.replace(/^(`{3,})text$.*?^\1$/gms, '')).not.toMatch(/(?<!\\)<img|@team|!\[a/);
  expect(stdout + (await node.run(['show', id])).stdout).not.toContain('\u001b');
  expect((await node.run(['show', children[0], '--markdown'])).code).toBe(2);
});
