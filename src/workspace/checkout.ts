import { copyFileSync, mkdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readText, writeAtomically } from '../base/files.ts';
import { quietPaths } from './branch.ts';
import { ancestorsOf, bytesOf, type Git, nulList, shown } from './git.ts';
import { configText, FALLBACK_AUTHOR } from './git-config.ts';
import { isSha256, type Store, writeGitDir } from './store.ts';
import type { Changes, Tree } from './tree.ts';

/** Below this, a new checkout is quick enough that an idle session is not worth closing for one. */
const MANY_FILES = 2000;

const DEFAULT_SETTINGS = { ...FALLBACK_AUTHOR, 'core.autocrlf': 'false', 'core.filemode': 'true' };

const GONE = { recursive: true, force: true, maxRetries: 2 };

/** A working directory that tasks of one project use one after another. */
export class Checkout {
  readonly store: Store;
  readonly dir: string;
  /** The task that used it last, whose processes may still be alive. */
  holder?: string;
  /** The files are as the holder's last turn left them. */
  intact = false;
  /** A new one would take long to make, or lack the build products that this one has. */
  valuable = false;
  usedAt = 0;
  /** Resolves when the turn that has it now is over. */
  busy?: PromiseWithResolvers<void>;

  constructor(store: Store, dir: string) {
    this.store = store;
    this.dir = dir;
    this.holder = this.unrecorded;
    this.intact = this.holder !== undefined;
  }

  get index(): string {
    return join(this.dir, 'index');
  }

  rootFor({ name }: Tree): string {
    return join(this.dir, 'files', name);
  }

  /** The task whose work is only here. It is on disk, so that a crash cannot get the work recycled. */
  get unrecorded(): string | undefined {
    return readText(join(this.dir, 'unrecorded'));
  }

  set unrecorded(id: string | undefined) {
    if (id === undefined) rmSync(join(this.dir, 'unrecorded'), { force: true });
    else writeAtomically(join(this.dir, 'unrecorded'), id, { flush: false });
  }

  /** Makes the files those of `tree`, or of a task's `result`. Ignored files stay, unless they are `unwanted`. */
  async restore(tree: Tree, result: Changes | undefined, unwanted: (path: string) => boolean): Promise<void> {
    const root = this.rootFor(tree);
    const attempt = async () => {
      mkdirSync(root, { recursive: true });
      const git = this.store.git.over(root, this.index);
      await git.run(['-c', 'checkout.workers=0', 'read-tree', '--reset', '-u', (result ?? tree).commit]);
      await Promise.all([this.#clean(git, root, unwanted), this.resetGit(tree, result?.head)]);
      for (const folder of tree.subdir ? ancestorsOf(`${tree.subdir}/`) : []) rmSync(join(root, folder, '.git'), GONE);
    };
    // The last agent may have left anything here.
    await attempt().catch(() => rm(this.dir, GONE).then(attempt));
  }

  /** Gives the checkout a new `.git` whose history and index are the caller's, or end at the agent's `head`. */
  async resetGit(tree: Tree, head?: string): Promise<void> {
    const root = this.rootFor(tree);
    const gitDir = join(root, '.git');
    const tip = head ?? tree.head;
    const branch = tree.branch ?? (tip ? undefined : 'main');
    await rm(gitDir, GONE);
    writeGitDir(gitDir, isSha256(tree.commit), {
      // The node's user may have other settings, which would make unchanged files look changed.
      config: `${configText({ ...DEFAULT_SETTINGS, ...tree.settings })}[core]\nsymlinks = true\n[commit]\ngpgsign = false\n`,
      'objects/info/alternates': `${join(this.store.dir, 'objects')}\n`,
      'info/exclude': (tree.include ?? []).map((path) => `/${path.replace(/[\\*?[ \n]/g, '\\$&')}\n`).join(''),
      ...(tree.shallow.length > 0 && { shallow: `${tree.shallow.join('\n')}\n` }),
      ...(branch && tip && { [`refs/heads/${branch}`]: `${tip}\n` }),
      HEAD: branch ? `ref: refs/heads/${branch}\n` : `${tip}\n`,
    });
    // Starting from our index keeps what it knows of the files, so the agent's first `git status` is quick.
    const index = join(gitDir, 'index');
    const { atime, mtime } = statSync(this.index);
    copyFileSync(this.index, index);
    utimesSync(index, atime, mtime);
    await this.store.git.over(root, index).run(['read-tree', '--reset', '-i', head ?? `${tree.commit}^`]);
    if (tree.quiet) await this.overlook(tree, await quietPaths(this.store, tree.commit));
  }

  /** Tells the agent's git that these tracked files, or those in these folders, are not changes. */
  async overlook(tree: Tree, paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const git = this.store.git.over(this.rootFor(tree), join(this.rootFor(tree), '.git', 'index'));
    const named = new Set(paths);
    const tracked = (await git.list(['ls-files', '-z'])).filter((path) =>
      [...ancestorsOf(path), path].some((one) => named.has(one)),
    );
    await git.run(['update-index', '-z', '--skip-worktree', '--stdin'], { input: nulList(tracked) });
  }

  async appraise(tree: Tree): Promise<void> {
    const git = this.store.git.over(this.rootFor(tree), this.index);
    const hasProducts = async () =>
      (await git.list(['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard'])).length > 0;
    this.valuable = tree.files >= MANY_FILES || (await hasProducts());
  }

  async #clean(git: Git, root: string, unwanted: (path: string) => boolean): Promise<void> {
    const extra = await git.list(['ls-files', '-z', '--others', '--directory']);
    if (extra.length === 0) return;
    const ignored = new Set(
      await git.list(['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard']),
    );
    const doomed = extra.filter((path) => !ignored.has(path) || unwanted(shown(path)));
    await Promise.all(doomed.map((path) => rm(bytesOf(root, path.replace(/\/$/, '')), GONE)));
  }
}
