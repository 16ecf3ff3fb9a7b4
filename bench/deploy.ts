// From the command to a first answered task, against the same steps done with `docker -H ssh://`.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../src/base/async.ts';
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

/** The fewest commands that give such a node. Unlike `deploy`, they check no names, ports or agents. */
async function byHand(net: Testnet, laptop: TestNode, name: string, image: string): Promise<void> {
  const bin = scratch();
  writeFileSync(join(bin, 'ssh'), `#!/bin/sh\nexec /usr/bin/ssh -F ${net.sshConfig} "$@"\n`, { mode: 0o755 });
  const docker = async (args: string[], input?: string) => {
    const env = { ...laptop.env, PATH: `${bin}:${laptop.env.PATH}` };
    const running = new Running(net.host(1).wrap(['docker', '-H', 'ssh://h2', ...args]), { env });
    running.child.stdin.end(input);
    return (await running.done).code === 0;
  };
  const config = JSON.stringify({ name, mdns: false, agents: { a: containedAgent() } });
  const store = ['sh', '-c', 'umask 077; mkdir /data/acpmesh; cat > /data/acpmesh/config.yaml'];
  const volume = `--volume=${name}:/data`;
  assert(await docker(['image', 'inspect', image]));
  assert(await docker(['run', '--rm', '-i', '--network=none', volume, '--entrypoint=', image, ...store], config));
  assert(await docker(['run', '-d', `--name=${name}`, '--publish=7430:7420', volume, ...CONFINED, image]));
  const token = (await laptop.run(['invite', '--role', 'worker'])).stdout;
  assert(await poll(30_000, () => docker(['exec', '-i', name, 'acpmesh', 'join', '-'], token)));
}

export async function deployment({ scale }: { scale: number }): Promise<Row[]> {
  if (whyNoTestnet) {
    console.warn(`Skipping "deploy": ${whyNoTestnet}`);
    return [];
  }
  const ours: number[] = [];
  const theirs: number[] = [];
  const again: number[] = [];
  try {
    const net = await servers(1);
    onStop(net.stop);
    const laptop = await laptopOn(net);
    const image = await deploy(net, laptop, 'first', 'created');
    for (let round = 0; round < Math.ceil(ROUNDS * scale); round++) {
      const [name, other] = [`ours${round}`, `theirs${round}`];
      await clear(net.host(2));
      theirs.push(await timed(() => byHand(net, laptop, other, image).then(() => ask(laptop, other))));
      await clear(net.host(2));
      ours.push(await timed(() => deploy(net, laptop, name, 'created').then(() => ask(laptop, name))));
      again.push(await timed(() => deploy(net, laptop, name, 'unchanged')));
    }
  } finally {
    await stopAll();
  }
  const [first, baseline, unchanged] = [median(ours) / 1000, median(theirs) / 1000, median(again) / 1000];
  const work = 'deploy to first answer, image present (s)';
  return [
    { work, ours: first, target: { of: 'figure', bound: 'at most', must: 5 } },
    {
      work,
      ours: first,
      baseline: { name: 'docker -H ssh://', figure: baseline },
      target: { of: 'ratio', bound: 'at most', must: 0.5 },
    },
    { work: 'unchanged deployment (s)', ours: unchanged, target: { of: 'figure', bound: 'at most', must: 1 } },
  ];
}
