import { lstatSync, type Stats } from 'node:fs';
import { MeshError } from '../base/errors.ts';
import { formatBytes } from '../base/limits.ts';
import { ancestorsOf, bytesOf, type Git, nulList, shown } from './git.ts';

export const MAX_FILES = 500_000;

/** Looks at files as git does: what lies behind a link, or behind a file, does not exist. */
export class Lookout {
  readonly #root: string;
  readonly #folders = new Map<string, Stats | undefined>();

  constructor(root: string) {
    this.#root = root;
  }

  /** The first ancestor that exists and is not a directory. */
  blocker(path: string): string | undefined {
    return ancestorsOf(path).find((folder) => {
      if (!this.#folders.has(folder)) this.#folders.set(folder, this.#lstat(folder));
      return this.#folders.get(folder)?.isDirectory() === false;
    });
  }

  stat(path: string): Stats | undefined {
    return this.blocker(path) === undefined ? this.#lstat(path) : undefined;
  }

  #lstat(path: string): Stats | undefined {
    return lstatSync(bytesOf(this.#root, path), { throwIfNoEntry: false });
  }
}

export const isContent = (stat: Stats | undefined): stat is Stats => Boolean(stat?.isFile() || stat?.isSymbolicLink());

function checkSize(files: { path: string; size: number }[], maxBytes: number): void {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  if (total <= maxBytes) return;
  const largest = files
    .sort((a, b) => b.size - a.size)
    .slice(0, 3)
    .map(({ path, size }) => `${shown(path)} (${formatBytes(size)})`);
  throw new MeshError(
    'too_large',
    `The files come to ${formatBytes(total)}, over the limit of ${formatBytes(maxBytes)} ("maxTreeMiB"). The largest: ${largest.join(', ')}. Add what is not needed to .gitignore.`,
  );
}

/**
 * Stores files under `root` as a git tree. `git` has an index that lasts from one capture to the
 * next, so only what has changed is read. `choose` gets the paths in that index, and says which to take.
 */
export async function capture(
  git: Git,
  root: string,
  maxBytes: number,
  choose: (known: Promise<string[]>) => Promise<string[]>,
): Promise<{ tree: string; files: number }> {
  const listing = git.list(['ls-files', '-z']);
  const [known, touched, chosen] = await Promise.all([
    listing,
    git.list(['diff-files', '--name-only', '-z']),
    choose(listing),
  ]);
  const wanted = new Set(chosen);
  if (wanted.size > MAX_FILES) {
    throw new MeshError(
      'too_large',
      `There are ${wanted.size} files, over the limit of ${MAX_FILES}. Add what is not needed to .gitignore.`,
    );
  }

  const current = new Set(known);
  for (const path of touched) current.delete(path);
  const lookout = new Lookout(root);
  const fresh: { path: string; size: number }[] = [];
  for (const path of wanted) {
    const stat = current.has(path) ? undefined : lookout.stat(path);
    if (isContent(stat)) fresh.push({ path, size: stat.size });
    else if (!current.has(path)) wanted.delete(path);
  }
  checkSize([...fresh], maxBytes);

  const gone = known.filter((path) => !wanted.has(path));
  if (gone.length > 0) await git.run(['update-index', '-z', '--force-remove', '--stdin'], { input: nulList(gone) });
  if (fresh.length > 0) {
    await git.run(['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], {
      input: nulList(fresh.map(({ path }) => path)),
    });
  }
  return { tree: await git.line(['write-tree']), files: wanted.size };
}
