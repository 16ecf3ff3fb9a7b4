import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import PQueue from 'p-queue';
import { ignore } from '../base/async.ts';
import { newId } from '../base/ids.ts';
import { Git, shown } from './git.ts';
import type { Changes } from './tree.ts';

const HAVES = 16;
const LISTED_PATHS = 100;
const EPOCH = '1 +0000';

/** Large files are streamed rather than held, so git's memory does not grow with what it moves. */
const STORE_CONFIG = `[core]
excludesFile = ${devNull}
attributesFile = ${devNull}
protectHFS = true
bigFileThreshold = 8m
packedGitLimit = 32m
packedGitWindowSize = 4m
deltaBaseCacheLimit = 16m
compression = 1
[pack]
windowMemory = 32m
deltaCacheSize = 16m
[gc]
packRefs = false
autoDetach = false
`;

export const isSha256 = (oid: string | undefined): boolean => oid?.length === 64;

/** Writes a git directory by hand, which is quicker than `git init` and takes nothing from a template. */
export function writeGitDir(dir: string, sha256: boolean, files: Record<string, string>): void {
  const format = sha256 ? '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : '';
  // HEAD comes last, so a directory that has one is whole.
  const { HEAD = 'ref: refs/heads/main\n', config = '', ...rest } = files;
  for (const folder of ['objects/pack', 'refs/heads']) mkdirSync(join(dir, folder), { recursive: true });
  for (const [name, text] of Object.entries({ ...rest, config: format + config, HEAD })) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
}

export interface Entry {
  mode: string;
  oid: string;
}

export interface Difference {
  path: string;
  before?: Entry;
  after?: Entry;
}

const locks = new Map<string, PQueue>();

/** Runs `work` once no other with the same key is running. */
export function exclusively<T>(key: string, work: () => Promise<T>): Promise<T> {
  const queue = locks.get(key) ?? new PQueue({ concurrency: 1 }).on('idle', () => locks.delete(key));
  locks.set(key, queue);
  return queue.add(work);
}

/** A repository of the node's own. It converts nothing, so a file in it is the file's exact bytes. */
export class Store {
  readonly dir: string;
  readonly git: Git;
  readonly #refs: string;

  constructor(dir: string) {
    this.dir = dir;
    this.git = Git.own(dir);
    this.#refs = join(dir, 'refs', 'kept');
  }

  get exists(): boolean {
    return existsSync(join(this.dir, 'HEAD'));
  }

  /** `borrowed` is an object directory to read from. `shallow` lists commits whose parents are absent. */
  create(sha256: boolean, { borrowed, shallow = [] }: { borrowed?: string; shallow?: string[] } = {}): this {
    if (!this.exists) {
      mkdirSync(this.#refs, { recursive: true, mode: 0o700 });
      writeGitDir(this.dir, sha256, {
        config: STORE_CONFIG,
        'info/attributes': '* -text -filter -ident -working-tree-encoding\n',
        ...(borrowed && { 'objects/info/alternates': `${borrowed}\n` }),
      });
    }
    if (shallow.length > 0) writeFileSync(join(this.dir, 'shallow'), `${shallow.join('\n')}\n`);
    else rmSync(join(this.dir, 'shallow'), { force: true });
    return this;
  }

  /** Records that an object, and all that it needs, is here and in use. */
  keep(oid: string): void {
    writeFileSync(join(this.#refs, oid), `${oid}\n`);
  }

  has(oid: string): boolean {
    return existsSync(join(this.#refs, oid));
  }

  /** The objects most recently kept. */
  latest(): string[] {
    return this.#kept()
      .slice(0, HAVES)
      .map(({ oid }) => oid);
  }

  /** The same content gives the same commit, so an unchanged tree is never sent again. */
  commit(tree: string, parents: (string | undefined)[], message: string): Promise<string> {
    const signed = ['AUTHOR', 'COMMITTER'].flatMap((role) => [
      [`GIT_${role}_NAME`, 'acpmesh'],
      [`GIT_${role}_EMAIL`, 'acpmesh@localhost'],
      [`GIT_${role}_DATE`, `@${EPOCH}`],
    ]);
    const lineage = parents.flatMap((parent) => (parent ? ['-p', parent] : []));
    return this.git.with(Object.fromEntries(signed)).line(['commit-tree', tree, ...lineage], { input: message });
  }

  /** About how many bytes `pack` would give. */
  async sizeOf(wants: string[], haves: string[]): Promise<number> {
    const output = await this.git.run(['rev-list', '--objects-edge-aggressive', '--disk-usage', '--stdin'], {
      input: revisions(wants, haves),
    });
    return Number(output.trim().split('\n').at(-1));
  }

  /** The objects of `wants` that `haves` lack, as differences from those where that is smaller. */
  pack(wants: string[], haves: string[], git = this.git): { output: Readable; done: Promise<unknown> } {
    // Only with `--shallow` does git leave out the files of a have that is not an ancestor.
    const { child, done } = git.spawn([
      'pack-objects',
      '--revs',
      '--thin',
      '--shallow',
      '--delta-base-offset',
      '--stdout',
      '-q',
    ]);
    child.stdin.end(revisions(wants, haves));
    return { output: child.stdout, done };
  }

  /** `strict` is for objects that an agent made: it refuses malformed ones, and paths such as `.git`. */
  async unpack(input: AsyncIterable<Buffer>, strict: boolean, git = this.git): Promise<void> {
    // Named here, since git leaves its own temporary file behind when a transfer is cut.
    const file = git === this.git ? [join(this.dir, 'objects', 'pack', `pack-${newId()}.pack`)] : [];
    const { child, done } = git.spawn([
      'index-pack',
      '--stdin',
      '--fix-thin',
      ...(strict ? ['--strict'] : []),
      ...file,
    ]);
    child.stdout.resume();
    let fault: unknown;
    const watched = async function* () {
      try {
        yield* input;
      } catch (error) {
        fault = error;
      }
    };
    await pipeline(watched, child.stdin).catch(ignore);
    await done.catch((error: unknown) => {
      for (const partial of file) rmSync(partial, { force: true });
      // When the input fails, git's complaint about a short pack would hide the cause.
      throw fault ?? error;
    });
  }

  async differences(from: string, to: string): Promise<Difference[]> {
    const fields = await this.git.list(['diff-tree', '-r', '-z', '--no-renames', from, to]);
    const entry = (mode = '', oid = '') => (mode === '000000' ? undefined : { mode, oid });
    return Array.from({ length: fields.length / 2 }, (_, i) => {
      const [modeBefore, modeAfter, before, after] = fields[i * 2]?.slice(1).split(' ') ?? [];
      return { path: fields[i * 2 + 1] ?? '', before: entry(modeBefore, before), after: entry(modeAfter, after) };
    });
  }

  async diffstat(from: string, to: string): Promise<Pick<Changes, 'files' | 'added' | 'deleted' | 'paths'>> {
    const output = from === to ? '' : await this.git.run(['diff-tree', '-r', '-z', '-M', '--numstat', from, to]);
    const counted = (lines: string | undefined) => (lines === '-' ? undefined : Number(lines));
    const all = [...output.matchAll(/(\S+)\t(\S+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
      ([, added, deleted, old, path = '']) => ({
        path: shown(old === undefined ? path : `${old} => ${path}`),
        added: counted(added),
        deleted: counted(deleted),
      }),
    );
    const total = (side: 'added' | 'deleted') => all.reduce((sum, file) => sum + (file[side] ?? 0), 0);
    return { files: all.length, added: total('added'), deleted: total('deleted'), paths: all.slice(0, LISTED_PATHS) };
  }

  /** Lets go of what was last kept before `time`. Returns whether anything is left. */
  async expire(time: number): Promise<boolean> {
    const kept = this.#kept();
    for (const { oid, at } of kept) if (at < time) rmSync(join(this.#refs, oid), { force: true });
    const inUse = kept.some(({ at }) => at >= time) || statSync(this.dir).birthtimeMs >= time;
    if (inUse) await this.git.run(['gc', '--auto', '--quiet']).catch(ignore);
    return inUse;
  }

  #kept(): { oid: string; at: number }[] {
    const oids = existsSync(this.#refs) ? readdirSync(this.#refs) : [];
    return oids.map((oid) => ({ oid, at: statSync(join(this.#refs, oid)).mtimeMs })).sort((a, b) => b.at - a.at);
  }
}

const revisions = (wants: string[], haves: string[]) => [...wants, ...haves.map((have) => `^${have}`), ''].join('\n');
