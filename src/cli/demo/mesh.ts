import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { MeshError } from '../../base/errors.ts';
import { bundled } from '../../base/install.ts';
import { out, print } from '../output.ts';

export const NODES = ['laptop', 'gpu', 'mini'] as const;
export type DemoNode = (typeof NODES)[number];

const DESCRIPTIONS = {
  laptop: 'documentation and writing',
  gpu: 'refactoring and tests',
  mini: 'SQL, databases and migrations',
};

const quoted = (arg: string) => (/^[\w./:-]+$/.test(arg) ? arg : `"${arg}"`);

/** Three real nodes on loopback, in a temporary directory, driven through the real command line. */
export class DemoMesh {
  readonly dir = mkdtempSync(join(tmpdir(), 'acpmesh-demo-'));
  /** Where commands run. */
  readonly project = join(this.dir, 'project');

  readonly #children = new Set<ChildProcess>();
  #stopping = false;

  /** `presets` are real agents to use in place of the scripted ones. */
  constructor(presets: string[]) {
    mkdirSync(this.project);
    for (const [i, name] of NODES.entries()) {
      const preset = presets[(i + presets.length - 1) % presets.length];
      const description = DESCRIPTIONS[name];
      const scripted = {
        command: [process.execPath, bundled('demo-agent'), name],
        description: `Scripted stand-in for ${description}`,
      };
      const agents = preset ? { [preset]: { preset, description } } : { scripted };
      const loopback = { host: '127.0.0.1', port: 0 };
      mkdirSync(this.home(name));
      writeFileSync(
        join(this.home(name), 'config.yaml'),
        JSON.stringify({ name, listen: loopback, http: loopback, mdns: false, agents }),
      );
    }
  }

  home(node: DemoNode): string {
    return join(this.dir, node);
  }

  /** Runs a command out of sight, and returns its stdout. */
  async quietly(node: DemoNode, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.#cli(node, args, ['ignore', 'pipe', 'pipe']);
    if (code !== 0)
      throw new MeshError('internal', `The demo's "acpmesh ${args[0]}" failed on ${node}: ${stderr || stdout}`);
    return stdout.trim();
  }

  /** Shows a command as if it were typed, and runs it. */
  async run(node: DemoNode, ...args: string[]): Promise<void> {
    this.echo(node, ...args);
    const { code } = await this.#cli(node, args, 'inherit');
    if (code !== 0) throw new MeshError('internal', `The demo stopped, because "acpmesh ${args[0]}" failed.`);
  }

  echo(node: DemoNode, ...args: string[]): void {
    print(`${out.dim(`${node} $`)} ${out.cyan(`acpmesh ${args.map(quoted).join(' ')}`)}`);
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    // An `up` is left to finish, or its node would start after the `down`.
    for (const child of this.#children) if (!child.spawnargs.includes('up')) child.kill();
    await Promise.all([...this.#children].map((child) => once(child, 'close')));
    await Promise.allSettled(NODES.map((node) => this.quietly(node, 'down', '--now')));
    rmSync(this.dir, { recursive: true, force: true });
  }

  async #cli(node: DemoNode, args: string[], stdio: StdioOptions) {
    if (this.#stopping && args[0] !== 'down') throw new MeshError('internal', 'The demo has stopped.');
    const env = { ...process.env, ACPMESH_HOME: this.home(node) };
    // Out-of-sight commands get a process group of their own, which a Ctrl-C does not reach.
    const child = spawn(process.execPath, [bundled('cli'), ...args], {
      cwd: this.project,
      env,
      stdio,
      detached: stdio !== 'inherit',
    });
    this.#children.add(child);
    const outputs = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ''));
    const [code] = await once(child, 'close');
    this.#children.delete(child);
    const [stdout = '', stderr = ''] = await Promise.all(outputs);
    return { code: code as number | null, stdout, stderr };
  }
}
