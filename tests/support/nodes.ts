import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { poll } from '../../src/base/async.ts';
import { isAlive } from '../../src/base/process-table.ts';
import { type Client, connect } from '../../src/client/client.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Several builds can be tested side by side. */
const OUT = process.env.ACPMESH_BUILD_DIR ?? ROOT;
export const CLI = join(OUT, 'dist/cli.js');
export const program = (name: string): string => join(OUT, 'build', `${name}.js`);

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string | Buffer;
  cwd?: string;
  env?: Record<string, string | undefined>;
}

export interface NodeOptions {
  /** A test host to run in. Only there may a node use its defaults, which multicast. */
  host?: { wrap(argv: string[]): string[] };
  env?: Record<string, string | undefined>;
}

const LOOPBACK = { listen: { host: '127.0.0.1', port: 0 }, http: { port: 0 }, mdns: false };
const cleanups: (() => unknown)[] = [];

/** Runs `cleanup` at the next `stopAll`, before those that were registered earlier. */
export const onStop = (cleanup: () => unknown): void => void cleanups.push(cleanup);

export async function stopAll(): Promise<void> {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function scratch(): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'acpmesh-')));
  onStop(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

/** A process whose output can be read while it runs. */
export class Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly done: Promise<Result>;
  stdout = '';
  stderr = '';

  constructor([command = '', ...args]: string[], { cwd, env }: RunOptions) {
    // Its own session, so that it can never find the terminal that the tests run in.
    this.child = spawn(command, args, { cwd, env, detached: true });
    this.child.stdin.on('error', () => {});
    for (const name of ['stdout', 'stderr'] as const) {
      this.child[name].setEncoding('utf8').on('data', (text: string) => {
        this[name] += text;
      });
    }
    this.done = once(this.child, 'close').then(([code]) => ({ code, stdout: this.stdout, stderr: this.stderr }));
    onStop(() => this.child.kill('SIGKILL'));
  }
}

/** A real node in a scratch home, driven through the built command. */
export class TestNode {
  readonly dir = scratch();
  readonly home = join(this.dir, 'home');
  readonly cwd = join(this.dir, 'cwd');
  readonly name: string;
  readonly env: Record<string, string | undefined>;
  pid = 0;
  id = '';
  address = '';
  url = '';
  readonly #host: NodeOptions['host'];
  #client?: Client;

  constructor(name: string, config: object = {}, { host, env }: NodeOptions = {}) {
    this.name = name;
    this.#host = host;
    // With no ports, a node that has no `agents` does not look for this machine's model servers.
    this.env = {
      PATH: process.env.PATH,
      HOME: join(this.dir, 'user'),
      ACPMESH_HOME: this.home,
      ACPMESH_MODEL_PORTS: '',
      ...env,
    };
    for (const dir of [this.home, this.cwd, join(this.dir, 'user')]) mkdirSync(dir);
    this.configure(config);
    onStop(async () => {
      this.#client?.close();
      if (this.pid && isAlive(this.pid)) process.kill(this.pid, 'SIGCONT');
      await this.run(['down', '--now']);
    });
  }

  configure(config: object): void {
    const whole = { name: this.name, agents: {}, ...(this.#host ? {} : LOOPBACK), ...config };
    writeFileSync(join(this.home, 'config.yaml'), JSON.stringify(whole));
  }

  argv(...args: string[]): string[] {
    const argv = [process.execPath, CLI, ...args];
    return this.#host?.wrap(argv) ?? argv;
  }

  spawn(args: string[], { cwd = this.cwd, env }: RunOptions = {}): Running {
    return new Running(this.argv(...args), { cwd, env: { ...this.env, ...env } });
  }

  run(args: string[], options: RunOptions = {}): Promise<Result> {
    const running = this.spawn(args, options);
    running.child.stdin.end(options.input);
    return running.done;
  }

  /** The command's JSON, whatever its exit code. */
  async json(...args: string[]) {
    const { stdout, stderr } = await this.run([...args, '--json']);
    if (stdout === '') throw new Error(`acpmesh ${args[0]} printed no JSON: ${stderr}`);
    return JSON.parse(stdout);
  }

  async up(): Promise<this> {
    const status = await this.json('up');
    if (status.error) throw new Error(status.error.message);
    return Object.assign(this, { pid: status.pid, id: status.id, address: status.addresses[0], url: status.http.url });
  }

  async kill(): Promise<void> {
    process.kill(this.pid, 'SIGKILL');
    await poll(10_000, () => !isAlive(this.pid));
  }

  /** The library client, which is much quicker than a command. */
  async api(): Promise<Client> {
    this.#client ??= await connect({ home: this.home });
    return this.#client;
  }

  async join(inviter: TestNode, role: 'member' | 'worker' = 'member'): Promise<void> {
    const { token } = await (await inviter.api()).invite({ role });
    await (await this.api()).join({ token });
  }

  /** Each peer's state, by name. */
  async states(): Promise<Record<string, string>> {
    const { peers } = await (await this.api()).peers();
    return Object.fromEntries(peers.map(({ name, state }) => [name, state]));
  }
}

export const startNode = (name: string, config?: object, options?: NodeOptions): Promise<TestNode> =>
  new TestNode(name, config, options).up();

/** Starts a node for each config, and joins them all through the first. */
export async function startMesh<Name extends string>(configs: Record<Name, object>): Promise<Record<Name, TestNode>> {
  const [first, ...rest] = await Promise.all(
    Object.entries<object>(configs).map(([name, config]) => startNode(name, config)),
  );
  if (!first) throw new Error('A mesh needs a node');
  for (const node of rest) await node.join(first);
  return Object.fromEntries([first, ...rest].map((node) => [node.name, node])) as Record<Name, TestNode>;
}
