// The image's entry point, and the commands that a deploying node runs in its container.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { ignore, poll } from '../base/async.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { homeAt } from '../base/home.ts';
import { keepOnly } from '../deploy/backup.ts';
import { LINK_PORT, REVISION_VARIABLE, type Settings, settingsPath } from '../deploy/layout.ts';
import type { Status } from './operations/node.ts';

const SETTLE_SECONDS = 50;
const revision = process.env[REVISION_VARIABLE] ?? '';

/** A deployment's variables exist only in the volume, and in the processes that need them. */
function loadSettings(): Settings {
  const path = settingsPath(revision);
  const settings = JSON.parse(readText(path) ?? '{}') as Settings;
  if (settings.version !== 1) throw new MeshError('config', `${path} is missing, or from a newer acpmesh.`);
  Object.assign(process.env, settings.env);
  return settings;
}

async function nodeWithin(seconds: number): Promise<Socket> {
  const socket = await poll(seconds * 1000, () => {
    const opening = connect(homeAt().socket);
    return once(opening, 'connect').then(() => opening, ignore) as Promise<Socket | undefined>;
  });
  if (!socket) throw new Error('The node is not running.');
  return socket;
}

async function carry(socket: Socket): Promise<void> {
  process.stdin.once('end', () => socket.destroy());
  process.stdin.pipe(socket).pipe(process.stdout);
  await once(socket, 'close');
  process.stdin.destroy();
}

const commands: Record<string, (...args: string[]) => unknown> = {
  async serve(...args) {
    const settings = revision && loadSettings();
    const { serveDeployed, servePeer } = await import('./contained.ts');
    await (settings ? serveDeployed(revision, settings) : servePeer(args.includes('--demo')));
  },
  /** The node's own socket, on stdio. */
  attach: async (seconds) => carry(await nodeWithin(Number(seconds))),
  /** The node's link port, on stdio. */
  link: () => carry(connect({ host: '127.0.0.1', port: LINK_PORT, noDelay: true })),
  async health() {
    const socket = await nodeWithin(0);
    socket.write('{"jsonrpc":"2.0","id":1,"method":"_acpmesh/status"}\n');
    const [line] = await once(createInterface({ input: socket }), 'line');
    socket.destroy();
    const { online, offline } = (JSON.parse(line).result as Status).peers;
    if (process.env.ACPMESH_JOIN && online + offline === 0) throw new Error('The node is not paired yet.');
  },
  async settle() {
    // Until the node is up, it may need a backup.
    (await nodeWithin(SETTLE_SECONDS)).destroy();
    keepOnly(revision);
  },
  run(program = '', ...args) {
    loadSettings();
    process.on('SIGINT', ignore);
    const { status, error } = spawnSync(program, args, { stdio: 'inherit' });
    if (error) throw error;
    process.exitCode = status ?? 1;
  },
};

const [name = 'serve', ...args] = process.argv.slice(2);
try {
  if (!Object.hasOwn(commands, name)) throw new Error(`"${name}" is none of: ${Object.keys(commands).join(', ')}`);
  await commands[name]?.(...args);
} catch (error) {
  process.stderr.write(`error: ${messageOf(error)}\n`, () => process.exit(1));
}
