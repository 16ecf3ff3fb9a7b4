import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { capture } from './capture.ts';
import { bytesOf, type Git, raw, shown } from './git.ts';
import type { Store } from './store.ts';
import type { Changes } from './tree.ts';

export interface Recording {
  store: Store;
  root: string;
  index: string;
  maxBytes: number;
  /** The commit that the files started from. None for an empty directory. */
  base?: string;
  /** The commit that the checkout's HEAD started at. */
  head?: string;
  /** Files that must not enter the store. */
  withheld?: string[];
}

/** New files that are not ignored. Git does not look inside a repository that the agent made, so that is asked again. */
async function newFiles(store: Store, git: Git, root: string, index: string, prefix = ''): Promise<string[]> {
  const found = await git.list(['ls-files', '-z', '--others', '--exclude-standard']);
  const nested = found.filter((path) => path.endsWith('/') && existsSync(bytesOf(root, prefix + path)));
  const inner = await Promise.all(
    nested.map((path) =>
      newFiles(store, store.git.over(join(root, shown(prefix + path)), `${index}.none`), root, index, prefix + path),
    ),
  );
  return [...found.filter((path) => !path.endsWith('/')).map((path) => prefix + path), ...inner.flat()];
}

/** The agent's last commit, copied into the store. Its repository's config is the agent's, so nothing but refs and objects is read. */
async function agentHead({ store, root, base, head }: Recording): Promise<string | undefined> {
  const gitDir = join(root, '.git');
  if (!base || !existsSync(gitDir)) return undefined;
  const now = await store.git
    .with({ GIT_DIR: gitDir })
    .line(['rev-parse', '--verify', '-q', 'HEAD'], { allow: [1, 128] });
  if (now === '' || now === head) return undefined;
  if (store.has(now)) return now;
  const { output, done } = store.pack(
    [now],
    [base],
    store.git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(gitDir, 'objects')) }),
  );
  await Promise.all([store.unpack(output, true), done]);
  store.keep(now);
  return now;
}

/** Stores a directory as it is now, and says how it differs from how it began. */
export async function record(recording: Recording): Promise<Changes> {
  const { store, root, index, maxBytes, base, withheld = [] } = recording;
  const git = store.git.over(root, index);
  const findHead = agentHead(recording);
  const choose = async (known: Promise<string[]>) => {
    const [tracked, untracked, head] = await Promise.all([known, newFiles(store, git, root, index), findHead]);
    // A file that the agent committed counts even if it is ignored.
    const committed = head ? await store.git.list(['ls-tree', '-r', '-z', '--name-only', head]) : [];
    const secret = new Set(withheld.map(raw));
    return [...tracked, ...untracked, ...committed].filter((path) => !secret.has(path));
  };
  const [from, { tree: to }, head] = await Promise.all([
    store.git.line(base ? ['rev-parse', `${base}^{tree}`] : ['mktree']),
    capture(git, root, maxBytes, choose),
    findHead,
  ]);
  const [commit, stat] = await Promise.all([store.commit(to, [base, head], 'result'), store.diffstat(from, to)]);
  store.keep(commit);
  return { commit, base, start: recording.head, from, to, head, ...stat };
}

export const isEmptyDirectory = (dir: string): boolean => !existsSync(dir) || readdirSync(dir).length === 0;
