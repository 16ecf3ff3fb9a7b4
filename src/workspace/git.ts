import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { devNull } from 'node:os';
import { buffer, text } from 'node:stream/consumers';
import { ignore } from '../base/async.ts';
import { type Environment, minimalEnvironment } from '../base/environment.ts';
import { codeOf, MeshError } from '../base/errors.ts';

const USER_VARIABLES = ['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM', 'GIT_CONFIG_NOSYSTEM', 'GIT_EXEC_PATH'];

/** No command of ours may start a program that a repository's config names. */
const INERT = ['-c', 'core.fsmonitor=false', '-c', `core.hooksPath=${devNull}`];

export interface RunOptions {
  input?: string;
  /** Exit codes besides 0 that are answers, not failures. */
  allow?: number[];
}

/**
 * Runs git's plumbing. File names need not be UTF-8, so all text here is Latin-1: one character for
 * each byte. `shown` and `bytesOf` convert at the edges.
 */
export class Git {
  readonly #cwd: string;
  readonly #env: Environment;

  private constructor(cwd: string, env: Environment) {
    this.#cwd = cwd;
    this.#env = env;
  }

  /** In a person's repository, under their settings. It takes no lock that they could run into. */
  static user(cwd: string): Git {
    return new Git(cwd, {
      ...minimalEnvironment(USER_VARIABLES),
      LC_ALL: 'C',
      GIT_OPTIONAL_LOCKS: '0',
      GIT_NO_LAZY_FETCH: '1',
    });
  }

  /** In a repository of ours, under nobody's settings. */
  static own(gitDir: string): Git {
    const isolation = {
      GIT_CONFIG_GLOBAL: devNull,
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_ATTR_NOSYSTEM: '1',
      GIT_NO_REPLACE_OBJECTS: '1',
    };
    return new Git(gitDir, { ...minimalEnvironment(['GIT_EXEC_PATH']), LC_ALL: 'C', ...isolation, GIT_DIR: gitDir });
  }

  with(env: Environment, cwd = this.#cwd): Git {
    return new Git(cwd, { ...this.#env, ...env });
  }

  /** The same objects, with another set of files and another index. */
  over(workTree: string, index: string): Git {
    return this.with({ GIT_WORK_TREE: workTree, GIT_INDEX_FILE: index }, workTree);
  }

  /** For output that is streamed. `done` rejects with what git said. */
  spawn(args: string[], allow: number[] = []): { child: ChildProcessWithoutNullStreams; done: Promise<number> } {
    const child = spawn('git', [...INERT, ...args], { cwd: this.#cwd, env: this.#env });
    child.stdin.on('error', ignore);
    const said = text(child.stderr).catch(() => '');
    const done = new Promise<number>((resolve, reject) => {
      child.once('error', (cause) => {
        const why = codeOf(cause) === 'ENOENT' ? `git is not installed, or ${this.#cwd} is gone` : cause.message;
        reject(new MeshError('workspace', `Cannot run git: ${why}.`, { cause }));
      });
      child.once('close', async (code) => {
        if (code === 0 || (code !== null && allow.includes(code))) return resolve(code);
        const command = args.find((arg, i) => !arg.startsWith('-') && args[i - 1] !== '-c');
        reject(
          new MeshError('workspace', `git ${command} failed: ${(await said).trim().slice(-1000) || 'it was stopped'}`),
        );
      });
    });
    done.catch(ignore);
    return { child, done };
  }

  async run(args: string[], { input = '', allow }: RunOptions = {}): Promise<string> {
    const { child, done } = this.spawn(args, allow);
    child.stdin.end(input, 'latin1');
    const [output] = await Promise.all([buffer(child.stdout), done]);
    return output.toString('latin1');
  }

  async line(args: string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).replace(/\n$/, '');
  }

  /** For commands that are given `-z`. */
  async list(args: string[], options?: RunOptions): Promise<string[]> {
    return (await this.run(args, options)).split('\0').slice(0, -1);
  }
}

export const nulList = (items: string[]): string => items.map((item) => `${item}\0`).join('');

/** Git's text as a person reads it. */
export const shown = (raw: string): string => Buffer.from(raw, 'latin1').toString();

/** A person's text as git's. */
export const raw = (typed: string): string => Buffer.from(typed).toString('latin1');

/** A path of git's under a directory, for the file system. */
export const bytesOf = (dir: string, path: string): Buffer => Buffer.from(`${raw(dir)}/${path}`, 'latin1');

/** "a/b/c" gives "a" and "a/b". */
export function ancestorsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Names a few paths, and counts the rest. */
export function someOf(paths: string[], most = 8): string {
  const more = paths.length > most ? `, and ${paths.length - most} more` : '';
  return paths.slice(0, most).map(shown).join(', ') + more;
}
