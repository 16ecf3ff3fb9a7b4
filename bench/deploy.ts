// From the command to a first answered task, against the same steps done with `docker -H ssh://`.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../src/base/async.ts';
import { USER_ID } from '../src/deploy/layout.ts';
import { tar } from '../src/deploy/tar.ts';
import { onStop, Running, scratch, stopAll, type TestNode } from '../tests/support/nodes.ts';
import { clear, containedAgent, deployArgs, laptopOn, servers } from '../tests/support/servers.ts';
import { type Testnet, whyNoTestnet } from '../tests/support/testnet.ts';
import { median, timed } from './statistics.ts';
import type { Row } from './table.ts';

const ROUNDS = 5;
const CONFINED = [
  ...['--init', '--read-only', '--tmpfs=/tmp', '--cap-drop=ALL', '--security-opt=no-new-privileges'],
  ...['--memory=4g', '--cpus=1', '--pids-limit=2048', '--restart=unless-stopped'],
];

const ask = async (laptop: TestNode, name: string) =>
  assert.equal((await laptop.run(['delegate', '--to', name, 'hello'])).stdout, 'hello\n');

async function deploy(net: Testnet, laptop: TestNode, name: string, expected: string): Promise<string> {
  const [{ result, image }] = (await laptop.json(...deployArgs(net, 'h2', '--name', name))).deployments;
  assert.equal(result, expected);
  return image;
}

type Docker = (args: string[], input?: string | Buffer) => Promise<boolean>;
type Recipe = (docker: Docker, name: string, image: string, config: string) => Promise<void>;

function dockerOverSsh(net: Testnet, laptop: TestNode): Docker {
  const bin = scratch();
  writeFileSync(join(bin, 'ssh'), `#!/bin/sh\nexec /usr/bin/ssh -F ${net.sshConfig} "$@"\n`, { mode: 0o755 });
  const env = { ...laptop.env, PATH: `${bin}:${laptop.env.PATH}` };
  return async (args, input) => {
    const running = new Running(net.host(1).wrap(['docker', '-H', 'ssh://h2', ...args]), { env });
    running.child.stdin.end(input);
    return (await running.done).code === 0;
  };
}

const optionsFor = (name: string) => [`--name=${name}`, '--publish=7430:7420', `--volume=${name}:/data`, ...CONFINED];

/** Ways to start such a node by hand. Unlike `deploy`, neither checks that its agents start. */
const BASELINES: Record<string, Recipe> = {
  async 'docker -H ssh://, same steps'(docker, name, image, content) {
    const owner = { uid: USER_ID, gid: USER_ID };
    const settings = await tar([
      { ...owner, name: 'acpmesh', type: 'directory', mode: 0o700 },
      { ...owner, name: 'acpmesh/config.yaml', mode: 0o600, content },
    ]);
    assert(await docker(['ps', '--all']));
    assert(await docker(['image', 'inspect', image]));
    assert(await docker(['volume', 'create', name]));
    assert(await docker(['create', ...optionsFor(name), image]));
    assert(await docker(['cp', '-', `${name}:/data`], settings));
    assert(await docker(['start', name]));
  },
  async 'docker -H ssh://, fewest commands'(docker, name, image, content) {
    const store = ['sh', '-c', 'umask 077; mkdir /data/acpmesh; cat > /data/acpmesh/config.yaml'];
    const once = ['run', '--rm', '-i', '--network=none', `--volume=${name}:/data`, '--entrypoint='];
    assert(await docker([...once, image, ...store], content));
    assert(await docker(['run', '-d', ...optionsFor(name), image]));
  },
};

async function byHand(recipe: Recipe, docker: Docker, laptop: TestNode, name: string, image: string): Promise<void> {
  await recipe(docker, name, image, JSON.stringify({ name, mdns: false, agents: { a: containedAgent() } }));
  const token = (await laptop.run(['invite', '--role', 'worker'])).stdout;
  assert(await poll(30_000, () => docker(['exec', '-i', name, 'acpmesh', 'join', '-'], token)));
  await ask(laptop, name);
}

export async function deployment({ scale }: { scale: number }): Promise<Row[]> {
  if (whyNoTestnet) {
    console.warn(`Skipping "deploy": ${whyNoTestnet}`);
    return [];
  }
  const [ours, again]: [number[], number[]] = [[], []];
  const baselines = Object.entries(BASELINES).map(([name, recipe]) => ({ name, recipe, times: [] as number[] }));
  try {
    const net = await servers(1);
    onStop(net.stop);
    const laptop = await laptopOn(net);
    const docker = dockerOverSsh(net, laptop);
    const image = await deploy(net, laptop, 'first', 'created');
    // Nodes that are gone would be dialled throughout the next measurement.
    const reset = async () => {
      await clear(net.host(2));
      for (const name of Object.keys(await laptop.states())) await laptop.run(['peers', 'remove', name]);
    };
    for (let round = 0; round < Math.ceil(ROUNDS * scale); round++) {
      for (const { recipe, times } of baselines) {
        await reset();
        times.push(await timed(() => byHand(recipe, docker, laptop, 'by-hand', image)));
      }
      await reset();
      const name = `ours${round}`;
      ours.push(await timed(() => deploy(net, laptop, name, 'created').then(() => ask(laptop, name))));
      again.push(await timed(() => deploy(net, laptop, name, 'unchanged')));
    }
  } finally {
    await stopAll();
  }
  const seconds = (times: number[]) => median(times) / 1000;
  const first = { work: 'deploy to first answer, image present (s)', ours: seconds(ours) };
  return [
    { ...first, target: { of: 'figure', bound: 'at most', must: 5 } },
    ...baselines.map(
      ({ name, times }, i): Row => ({
        ...first,
        baseline: { name, figure: seconds(times) },
        target: i === 0 ? { of: 'ratio', bound: 'at most', must: 0.5 } : undefined,
      }),
    ),
    { work: 'unchanged deployment (s)', ours: seconds(again), target: { of: 'figure', bound: 'at most', must: 1 } },
  ];
}
