// One command to an answer from another machine, beside `acpx exec` with the same agent on this one.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { PRESET_NAMES } from '../src/agents/preset.ts';
import { presets } from '../src/agents/presets.ts';
import { CLI, program, Running, type RunOptions, scratch, startNode } from '../tests/support/nodes.ts';
import { prepareAgentHome, realAgentsPath } from '../tests/support/real-agents.ts';
import type { TestHost } from '../tests/support/testnet.ts';
import { connect, type Message } from './acp-client.ts';
import { type Offline, offline, stamped } from './offline.ts';
import { median } from './statistics.ts';
import type { Row } from './table.ts';

const PROMPT = 'SAY hello';
/** The slowest agent's spare is ready well within this. */
const SPARE_MS = 5000;

async function run(host: TestHost, command: string[], options: RunOptions): Promise<{ first: number; whole: number }> {
  const { argv, since } = stamped(host, command);
  const running = new Running(argv, options);
  let heard = 0;
  running.child.stdin.end();
  running.child.stdout.on('data', () => {
    if (running.stdout.includes('hello')) heard ||= Date.now();
  });
  const { code, stderr } = await running.done;
  assert.ok(code === 0 && heard > 0, `${command.join(' ')}: ${stderr}`);
  return { first: since(heard), whole: since(Date.now()) };
}

/** From `session/new` to the first text, on a process that is already initialized. */
async function direct(host: TestHost, command: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<number> {
  let heard = 0;
  const onMessage = ({ params }: Message) => {
    if (params?.update?.content?.text?.includes('hello')) heard ||= Date.now();
  };
  const client = await connect(host.wrap(command), { cwd, env, onMessage });
  try {
    await sleep(SPARE_MS / 2);
    const began = Date.now();
    await client.prompt(await client.newSession(), PROMPT);
    assert.ok(heard > 0);
    return heard - began;
  } finally {
    await client.close();
  }
}

async function measure({ host, other, modelUrl }: Offline, scale: number): Promise<Row[]> {
  const load = [process.execPath, program('load-agent')];
  const real = PRESET_NAMES.map((preset) => [preset, { preset, env: prepareAgentHome(preset, scratch(), modelUrl) }]);
  const agents = { load: { command: load, reuse: true }, ...Object.fromEntries(real) };
  const [laptop, gpu] = await Promise.all([
    startNode('laptop', {}, { host: other }),
    startNode('gpu', { agents }, { host }),
  ]);
  await gpu.join(laptop);
  const { cwd } = laptop;
  const delegate = (agent: string) =>
    run(other, [process.execPath, CLI, 'delegate', '--to', `gpu/${agent}`, PROMPT], laptop);
  const acpx = (command: string[], env: NodeJS.ProcessEnv) =>
    run(host, ['acpx', '--agent', command.join(' '), 'exec', PROMPT], { cwd, env });

  /** The first round is not counted: it fills the disk cache, and starts the agent. */
  async function medians(rounds: number, ...ways: (() => Promise<number>)[]): Promise<number[]> {
    const times = ways.map((): number[] => []);
    for (let round = 0; round <= Math.ceil(rounds * scale); round++)
      for (const [i, way] of ways.entries()) times[i]?.push(await way());
    return times.map((all) => median(all.slice(1)));
  }

  const plain = { PATH: realAgentsPath(), HOME: scratch() };
  const [ours = 0, figure = 0] = await medians(
    9,
    async () => (await delegate('load')).whole,
    async () => (await acpx(load, plain)).whole,
  );
  const rows: Row[] = [
    {
      work: '`delegate` to a remote load agent, whole process, ms',
      ours,
      baseline: { name: 'acpx exec', figure },
      target: { of: 'ratio', bound: 'at most', must: 1 / 4, aim: 1 / 6 },
    },
  ];
  for (const name of PRESET_NAMES) {
    console.error(`commands: ${name}`);
    const { command } = presets[name];
    const env = prepareAgentHome(name, scratch(), modelUrl);
    const [first = 0, initialized = 0, local = 0] = await medians(
      3,
      () => delegate(name).then(({ first }) => sleep(SPARE_MS, first)),
      () => direct(host, command, cwd, env),
      async () => (await acpx(command, env)).first,
    );
    rows.push(
      { work: `Command to first text, ${name}, ms`, ours: first, baseline: { name: 'acpx exec', figure: local } },
      {
        work: '  more than a direct client on an initialized agent, ms',
        ours: first - initialized,
        target: { of: 'figure', bound: 'at most', must: 250 },
      },
    );
  }
  return rows;
}

export const commands = ({ scale }: { scale: number }): Promise<Row[]> =>
  offline('commands', (setting) => measure(setting, scale));
