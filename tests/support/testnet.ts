import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import which from 'which';

/** A machine with its own network, name and `/run`. Other files, users and process ids are shared. */
export interface TestHost {
  readonly name: string;
  readonly ip: string;
  /** Holds the daemons' logs, `sshd_config`, and `run/`, which is the host's `/run`. */
  readonly dir: string;
  /** Where the host's own view of the file system is, with what it has mounted. */
  readonly root: string;
  /** The argv that runs a command inside this host, with the pid, directory and environment it is spawned with. */
  wrap(argv: readonly string[]): string[];
  /** Runs a command inside this host and returns its stdout. Rejects, with its stderr, if it fails. */
  exec(argv: readonly string[], options?: ExecOptions): Promise<string>;
  /** Starts sshd on port 2222. From any host, `ssh -F <sshConfig> <name>` then logs in as root. */
  sshd(): Promise<void>;
  /** Starts a Docker engine on this host's `/run/docker.sock`. */
  dockerd(): Promise<void>;
  /** Gives the running engine an image with Node, BusyBox and git but no npm, and returns its tag. */
  baseImage(): Promise<string>;
  /** Every process on this host's network. */
  pids(): Promise<number[]>;
  /** Gives the host `10.77.0.<last>` in place of its address. `ip` stays the first one. */
  readdress(last: number): Promise<void>;
  stop(daemon: 'sshd' | 'dockerd'): Promise<void>;
}

export interface Testnet {
  readonly hosts: readonly TestHost[];
  readonly dir: string;
  /** An OpenSSH client config. The key `id`, `known_hosts` and `authorized_keys` lie beside it. */
  readonly sshConfig: string;
  /** Host `h<number>`, counted from 1. */
  host(number: number): TestHost;
  /** Silently drops all traffic between two hosts. */
  cut(a: TestHost, b: TestHost): Promise<void>;
  /** Undoes every cut. */
  heal(): Promise<void>;
  /** Kills whatever still runs in the hosts and removes them. Safe to call twice. */
  stop(): Promise<void>;
}

interface ExecOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

type Control = (...args: string[]) => Promise<void>;

const script = fileURLToPath(new URL('testnet.sh', import.meta.url));
const locate = (tool: string) => which.sync(tool, { nothrow: true, path: `${process.env.PATH}:/usr/sbin:/sbin` });

function findObstacle(): string | undefined {
  if (process.platform !== 'linux') return 'test hosts need Linux';
  if (process.getuid?.() !== 0) return 'test hosts need root';
  const missing = ['ip', 'nft', 'nsenter'].filter((tool) => !locate(tool));
  return missing.length > 0 ? `test hosts need ${missing.join(', ')}` : undefined;
}

/** Why test hosts cannot run on this machine, for a suite to say when it skips. */
export const whyNoTestnet = findObstacle();
export const canUseTestnet = whyNoTestnet === undefined;

// A skip in CI would pass for a green run.
if (!canUseTestnet && process.env.CI === 'true') throw new Error(`CI may not skip this suite, but ${whyNoTestnet}`);

/** Starts hosts h1..h`count` at 10.77.0.1 and up, on a network that no other testnet can see. */
export async function startTestnet(count: number): Promise<Testnet> {
  if (!canUseTestnet) throw new Error(whyNoTestnet);
  const name = `tn${randomBytes(4).toString('hex')}`;
  // Not under TMPDIR: the engine's socket paths must fit in 108 bytes.
  const dir = `/tmp/${name}`;
  const control: Control = async (...args) => {
    await run(['bash', script, ...args], { env: { ...process.env, TESTNET: name, TESTNET_DIR: dir } });
  };
  const stop = () => control('down');

  try {
    await control('up', String(count));
    const hosts = await Promise.all(Array.from({ length: count }, (_, index) => openHost(index + 1, dir, control)));
    return {
      hosts,
      dir,
      sshConfig: join(dir, 'ssh', 'config'),
      host(number) {
        const host = hosts[number - 1];
        if (!host) throw new RangeError(`no host h${number} among ${count}`);
        return host;
      },
      cut: (a, b) => control('cut', a.name, b.name),
      heal: () => control('heal'),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

// Entering a mount namespace resets the directory, and only a shell knows the one that the caller spawned it in.
// Inherited settings must not point a client at an engine or SSH agent outside the testnet.
const ENTER = `unset DOCKER_HOST DOCKER_CONTEXT SSH_AUTH_SOCK; export DOCKER_CONFIG="$1"; shift
exec "$0" --wdns="$PWD" --net --mount --uts "$@"`;

async function openHost(number: number, testnetDir: string, control: Control): Promise<TestHost> {
  const name = `h${number}`;
  const dir = join(testnetDir, name);
  const pid = Number.parseInt(await readFile(join(dir, 'ns.pid'), 'utf8'), 10);
  const enter = ['/bin/sh', '-c', ENTER, locate('nsenter') ?? 'nsenter', join(dir, 'home', '.docker')];
  const wrap = (argv: readonly string[]) => [...enter, `--target=${pid}`, '--', ...argv];
  return {
    name,
    ip: `10.77.0.${number}`,
    dir,
    root: `/proc/${pid}/root`,
    wrap,
    exec: (argv, options) => run(wrap(argv), options),
    sshd: () => control('sshd', name),
    dockerd: () => control('dockerd', name),
    async baseImage() {
      await control('base-image', name);
      return 'testnet/node:base';
    },
    async pids() {
      const listed = await run([locate('ip') ?? 'ip', 'netns', 'pids', `${basename(testnetDir)}-${name}`]);
      return (listed.match(/\d+/g) ?? []).map(Number).filter((one) => one !== pid);
    },
    readdress: (last) => control('readdress', name, String(last)),
    stop: (daemon) => control('stop', name, daemon),
  };
}

async function run([command = '', ...args]: readonly string[], options: ExecOptions = {}): Promise<string> {
  const running = promisify(execFile)(command, args, { ...options, maxBuffer: 64 * 1024 * 1024 });
  running.child.stdin?.end();
  return (await running).stdout;
}
