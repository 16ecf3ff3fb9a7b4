// What it costs to start the built-in agent and get a first word, against the four real agents.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PRESET_NAMES } from '../src/agents/preset.ts';
import { presets } from '../src/agents/presets.ts';
import { poll } from '../src/base/async.ts';
import { newId } from '../src/base/ids.ts';
import { OWNER_VARIABLE } from '../src/base/process-table.ts';
import { ProcessTree } from '../src/base/process-tree.ts';
import { CLI, onStop, program, Running, scratch, stopAll } from '../tests/support/nodes.ts';
import { prepareAgentHome, toolsDir } from '../tests/support/real-agents.ts';
import { startTestnet, type TestHost, whyNoTestnet } from '../tests/support/testnet.ts';
import { connect, type Message } from './acp-client.ts';
import { median } from './statistics.ts';
import type { Row } from './table.ts';

interface Entrant {
  name: string;
  argv: string[];
  env: NodeJS.ProcessEnv;
  runs: { ms: number; mb: number }[];
}

function residentKiB(pid: number): number {
  try {
    return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0);
  } catch {
    return 0; // It has exited since the scan.
  }
}

async function firstText({ argv, env }: Entrant, host: TestHost, cwd: string): Promise<Entrant['runs'][number]> {
  const mark = newId();
  const tree = new ProcessTree((row) => row.owner() === mark);
  // The clock starts inside the test host, since entering it is no part of an agent's start.
  const stamp = join(scratch(), 'start');
  const stamped = host.wrap(['sh', '-c', 'date +%s%3N > "$0"; exec "$@"', stamp, ...argv]);
  let heard = 0;
  const onMessage = ({ params }: Message) => {
    if (params?.update?.sessionUpdate === 'agent_message_chunk' && params.update.content?.text?.includes('hello'))
      heard ||= Date.now();
  };
  try {
    const client = await connect(stamped, { cwd, env: { ...env, [OWNER_VARIABLE]: mark }, detached: true, onMessage });
    await client.prompt(await client.newSession(), 'SAY hello');
    assert.ok(heard > 0, `${argv.join(' ')} did not give the model's answer`);
    const ms = heard - Number(readFileSync(stamp, 'utf8'));
    return { ms, mb: tree.scan().reduce((sum, pid) => sum + residentKiB(pid), 0) / 1024 };
  } finally {
    await tree.stop();
  }
}

async function measure(scale: number): Promise<Row[]> {
  const net = await startTestnet(1);
  onStop(net.stop);
  const host = net.host(1);
  const model = new Running(host.wrap([process.execPath, program('scripted-model')]), {});
  const url = await poll(10_000, () => model.stdout.includes('\n') && model.stdout.trim());
  assert.ok(url);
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

export async function builtin({ scale }: { scale: number }): Promise<Row[]> {
  // The real agents call home, so they run only where there is no way out.
  const obstacle = whyNoTestnet ?? (toolsDir ? undefined : 'ACPMESH_TEST_TOOLS is not set');
  if (!obstacle) return measure(scale).finally(stopAll);
  console.warn(`Skipping "builtin": ${obstacle}`);
  return [];
}
