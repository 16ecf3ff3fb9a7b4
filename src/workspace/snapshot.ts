import { copyFileSync, existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, relative, resolve, sep } from 'node:path';
import { LRUCache } from 'lru-cache';
import { codeOf, MeshError } from '../base/errors.ts';
import { pathInside } from '../base/paths.ts';
import { capture } from './capture.ts';
import { raw, someOf } from './git.ts';
import { digestOf, readSetup } from './project-file.ts';
import { type Inventory, type Repository, takeInventory } from './repository.ts';
import { exclusively, Store } from './store.ts';
import { Tree } from './tree.ts';

export interface SnapshotOptions {
  /** Where the stores of this node's own repositories are. */
  stores: string;
  maxBytes: number;
  /** The node's own folders, which hold its key and must not travel if they lie in the repository. */
  withheld: string[];
  /** Absolute paths of files to send beside the snapshot. */
  include?: string[];
}

export interface Snapshot {
  tree: Tree;
  /** What the caller should know was left out. */
  notices: string[];
}

const indexTrees = new LRUCache<string, string>({ max: 32 });

/** Works on a copy, since git rewrites the index that it makes a tree of. */
async function stagedTree({ git, index, head }: Repository, store: Store): Promise<string | undefined> {
  const stat = statSync(index, { throwIfNoEntry: false, bigint: true });
  const key = [store.dir, index, stat?.ino, stat?.size, stat?.mtimeNs, stat?.ctimeNs, head].join();
  const copy = join(store.dir, 'staged.index');
  if (!indexTrees.has(key)) {
    rmSync(copy, { force: true });
    if (stat) copyFileSync(index, copy);
    const aside = git.with({ GIT_INDEX_FILE: copy, GIT_OBJECT_DIRECTORY: join(store.dir, 'objects') });
    // This fails in the middle of a merge, when the index holds several versions of a file.
    indexTrees.set(
      key,
      await aside.line(['-c', 'core.splitIndex=false', 'write-tree', '--missing-ok'], { allow: [128] }),
    );
  }
  return indexTrees.get(key) || undefined;
}

/** A clone that is both partial and sparse has never fetched the files that it omits, which its last commit needs. */
async function checkFetched({ git }: Store, commit: string): Promise<void> {
  if (!/^\?/m.test(await git.run(['rev-list', '--objects', '--no-object-names', '--missing=print', commit]))) return;
  throw new MeshError(
    'usage',
    'This partial clone lacks the files outside its sparse checkout, so it cannot be sent. Fetch them with "git sparse-checkout disable", or pass --no-workspace.',
  );
}

function includedPaths(root: string, files: string[]): string[] {
  return files.map((file) => {
    const stat = statSync(file, { throwIfNoEntry: false });
    if (stat?.isDirectory())
      throw new MeshError('usage', `Cannot include ${file}: it is a directory. Name each file with its own --include.`);
    if (!stat?.isFile()) throw new MeshError('usage', `Cannot include ${file}: there is no such file.`);
    const path = relative(root, join(realpathSync(resolve(file, '..')), basename(file)))
      .split(sep)
      .join('/');
    if (Tree.shape.include.safeParse([path]).success) return path;
    throw new MeshError('usage', `Cannot include ${file}: it is not in the repository's working tree.`);
  });
}

function noticesOf({ partial }: Repository, { secrets, submodules, leftOut }: Inventory, unmerged: boolean): string[] {
  return [
    secrets.length > 0 && `Kept back, since they look like secrets: ${someOf(secrets)}. Send one with --include PATH.`,
    submodules.length > 0 && `Sent as plain files, without their history: submodules ${someOf(submodules)}.`,
    leftOut.length > 0 && `Left out, as other repositories or submodules that are not checked out: ${someOf(leftOut)}.`,
    partial && 'This is a partial clone, so its history is left out.',
    unmerged && 'A merge is in progress. The files are sent as they are, with nothing staged.',
  ].filter((notice) => notice !== false);
}

/** Stores a repository's working tree and index. Nothing in the repository is written to, not even its objects. */
export function snapshot(repository: Repository, options: SnapshotOptions): Promise<Snapshot> {
  const { root, commonDir, head, branch, subdir, shallow, settings } = repository;
  if (existsSync(homedir()) && pathInside(root, homedir()) !== undefined) {
    throw new MeshError(
      'workspace',
      `The repository at ${root} holds your whole home directory, so it is not sent. Run this in a project, or pass --no-workspace.`,
    );
  }
  const id = digestOf(commonDir);
  const store = new Store(join(options.stores, id));
  const index = join(store.dir, `${digestOf(root)}.index`);
  const include = includedPaths(root, options.include ?? []);
  const folders = options.withheld.flatMap((dir) => pathInside(root, dir) || []).map((dir) => `${raw(dir)}/`);
  const travels = (path: string) => !folders.some((folder) => path.startsWith(folder));
  const isIncluded = (path: string) => include.some((included) => raw(included) === path);

  async function attempt(): Promise<Snapshot> {
    store.create(repository.sha256, { borrowed: join(commonDir, 'objects'), shallow });
    const setup = readSetup(root, store);
    const listing = takeInventory(root, repository.filters);
    const choose = async () => (await listing).send.filter(travels);
    // All are waited for, so that none still holds an index when another fails.
    const steps = [
      listing,
      capture(store.git.over(root, index), root, options.maxBytes, choose),
      stagedTree(repository, store),
    ] as const;
    await Promise.allSettled(steps);
    const [inventory, { tree, files }, staged] = await Promise.all(steps);

    const indexCommit = await store.commit(
      staged ?? (head ? `${head}^{tree}` : tree),
      [head],
      raw(JSON.stringify(inventory.quiet)),
    );
    if (repository.partial && inventory.quiet.length > 0) await checkFetched(store, indexCommit);
    const commit = await store.commit(tree, [indexCommit], 'working tree');
    store.keep(commit);
    const sent = new Set(include.length > 0 ? inventory.send : []);
    const secrets = inventory.secrets.filter((path) => travels(path) && !isIncluded(path));
    return {
      tree: {
        ...{
          store: id,
          project: digestOf(id, ...shallow),
          name: Tree.shape.name.safeParse(basename(root)).data ?? 'project',
        },
        ...{ commit, head, branch, subdir, shallow, settings, files, setup },
        quiet: inventory.quiet.length > 0 || undefined,
        include: include.length > 0 ? include.filter((path) => !sent.has(raw(path))) : undefined,
      },
      notices: noticesOf(
        repository,
        { ...inventory, secrets, leftOut: inventory.leftOut.filter(travels) },
        staged === undefined,
      ),
    };
  }

  return exclusively(store.dir, () =>
    attempt().catch((error: unknown) => {
      if (codeOf(error) !== 'workspace') throw error;
      // Our index can name objects that the repository has since dropped, or be locked by a killed git.
      for (const stale of [index, `${index}.lock`, join(store.dir, 'staged.index.lock')])
        rmSync(stale, { force: true });
      indexTrees.clear();
      return attempt();
    }),
  );
}
