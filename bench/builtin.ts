// What it costs to start the built-in agent and get a first word, against the four real agents.
import assert from 'node:assert/strict';
import { PRESET_NAMES } from '../src/agents/preset.ts';
import { presets } from '../src/agents/presets.ts';
import { newId } from '../src/base/ids.ts';
import { OWNER_VARIABLE } from '../src/base/process-table.ts';
import { ProcessTree } from '../src/base/process-tree.ts';
import { CLI, scratch } from '../tests/support/nodes.ts';
import { prepareAgentHome } from '../tests/support/real-agents.ts';
import type { TestHost } from '../tests/support/testnet.ts';
import { connect, type Message } from './acp-client.ts';
import { residentMb } from './memory.ts';
import { type Offline, offline, stamped } from './offline.ts';
import { median } from './statistics.ts';
import type { Row } from './table.ts';

interface Entrant {
  name: string;
  argv: string[];
  env: NodeJS.ProcessEnv;
  runs: { ms: number; mb: number }[];
}

async function firstText({ argv, env }: Entrant, host: TestHost, cwd: string): Promise<Entrant['runs'][number]> {
  const mark = newId();
  const tree = new ProcessTree((row) => row.owner() === mark);
  const command = stamped(host, argv);
  let heard = 0;
  const onMessage = ({ params }: Message) => {
    if (params?.update?.sessionUpdate === 'agent_message_chunk' && params.update.content?.text?.includes('hello'))
      heard ||= Date.now();
  };
  try {
    const client = await connect(command.argv, {
      cwd,
      env: { ...env, [OWNER_VARIABLE]: mark },
      detached: true,
      onMessage,
    });
    await client.prompt(await client.newSession(), 'SAY hello');
    assert.ok(heard > 0, `${argv.join(' ')} did not give the model's answer`);
    return { ms: command.since(heard), mb: residentMb(...tree.scan()) };
  } finally {
    await tree.stop();
  }
}

async function measure({ host, modelUrl: url }: Offline, scale: number): Promise<Row[]> {
  const ours: Entrant = {
    name: 'acpmesh',
    argv: [process.execPath, CLI, 'agent', '--base-url', url, '--model', 'scripted'],
    env: { PATH: process.env.PATH, HOME: scratch() },
    runs: [],
  };
  const others = PRESET_NAMES.map(
    (name): Entrant => ({
      name,
      argv: presets[name].command,
      env: prepareAgentHome(name, scratch(), url),
      runs: [],
    }),
  );
  const cwd = scratch();
  // The first round is not counted: it fills the disk cache, and each agent sets up its home.
  for (let round = 0; round <= Math.ceil(5 * scale); round++)
    for (const entrant of [ours, ...others]) entrant.runs.push(await firstText(entrant, host, cwd));

  const row = (work: string, key: 'ms' | 'mb'): Row => {
    const figureOf = ({ runs }: Entrant) => median(runs.slice(1).map((run) => run[key]));
    const [baseline] = others
      .map((one) => ({ name: `${one.name}, the best of four`, figure: figureOf(one) }))
      .sort((a, b) => a.figure - b.figure);
    return { work, ours: figureOf(ours), baseline, target: { of: 'ratio', bound: 'at most', must: 0.5 } };
  };
  return [row('From spawn to first text, ms', 'ms'), row('Resident memory of all its processes, MiB', 'mb')];
}

export const builtin = ({ scale }: { scale: number }): Promise<Row[]> =>
  offline('builtin', (setting) => measure(setting, scale));
