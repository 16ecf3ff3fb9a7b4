import { existsSync, realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { MeshError, messageOf } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { isSecret } from '../base/paths.ts';
import { Git, shown } from './git.ts';
import { Branch, CARRIED_SETTINGS, Tree } from './tree.ts';

const GITLINK = '160000';
/** Files under these filters are secret in the repository, and plain on disk. */
const ENCRYPTING_FILTERS = /^(git-crypt|crypt)/;

export interface Repository {
  root: string;
  subdir?: string;
  git: Git;
  /** Shared by linked worktrees. */
  commonDir: string;
  index: string;
  sha256: boolean;
  head?: string;
  branch?: string;
  shallow: string[];
  /** A partial clone, which has only some of its history's files. */
  partial: boolean;
  settings: Tree['settings'];
  filters: string[];
}

/** The top of the working tree that holds `dir`, found without starting git. */
export function repositoryRoot(dir: string): string | undefined {
  if (existsSync(join(dir, '.git'))) return dir;
  return dirname(dir) === dir ? undefined : repositoryRoot(dirname(dir));
}

export function realDirectory(cwd: string): string {
  try {
    return realpathSync.native(cwd);
  } catch (cause) {
    throw new MeshError('workspace', `Cannot use the directory ${cwd}: ${messageOf(cause)}`, { cause });
  }
}

/** The repository that holds `dir`, a real path, if there is one. */
export async function openRepository(dir: string): Promise<Repository | undefined> {
  if (!repositoryRoot(dir)) return undefined;
  const here = Git.user(dir);
  const facts = ['--show-toplevel', '--show-prefix', '--git-common-dir', '--git-path', 'index', '--show-object-format'];
  const pattern = `^(${CARRIED_SETTINGS.join('|')}|filter\\..*\\.clean|remote\\..*\\.promisor)$`;
  const [parsed, branch, config] = await Promise.all([
    here.line(['rev-parse', ...facts, '--verify', '-q', 'HEAD'], { allow: [1] }),
    here.line(['symbolic-ref', '-q', 'HEAD'], { allow: [1] }),
    here.list(['config', '-z', '--get-regexp', pattern], { allow: [1] }),
  ]);
  const [root = '', prefix = '', common = '', index = '', format, head] = shown(parsed).split('\n');
  const commonDir = realpathSync(resolve(dir, common));
  const values = new Map(
    config.map((entry) => shown(entry).split('\n')).map(([key = '', value = 'true']) => [key, value]),
  );
  const partial = [...values].some(([key, value]) => key.endsWith('.promisor') && value === 'true');
  const settings = CARRIED_SETTINGS.map(
    (key) => Tree.shape.settings.safeParse(values.has(key) && { [key]: values.get(key) }).data,
  );
  return {
    root,
    subdir: prefix.slice(0, -1) || undefined,
    git: Git.user(root),
    commonDir,
    index: resolve(dir, index),
    sha256: format === 'sha256',
    head,
    branch: Branch.safeParse(shown(branch).replace('refs/heads/', '')).data,
    shallow: partial && head ? [head] : (readText(join(commonDir, 'shallow'))?.split('\n').filter(Boolean) ?? []),
    partial,
    settings: Object.assign({}, ...settings),
    filters: [...values.keys()].flatMap((key) => /^filter\.(.*)\.clean$/.exec(key)?.[1] ?? []),
  };
}

/** What a working tree holds, sorted by what happens to it. */
export interface Inventory {
  send: string[];
  /** Tracked paths whose bytes differ from the index's although the user's git calls them unchanged. */
  quiet: string[];
  secrets: string[];
  submodules: string[];
  /** Repositories inside this one that are not submodules, and submodules that are not checked out. */
  leftOut: string[];
}

/** Tracked files, untracked ones that are not ignored, and the same of each submodule. */
export async function takeInventory(root: string, filters: string[], prefix = ''): Promise<Inventory> {
  const git = Git.user(join(root, shown(prefix)));
  const filtered = (names: string[]) =>
    names.length === 0 ? [] : git.list(['ls-files', '-z', '--', ...names.map((name) => `:(attr:filter=${name})`)]);
  const usable = filters.filter((name) => /^[\w-]+$/.test(name));
  const [entries, converted, encrypted] = await Promise.all([
    git.list(['ls-files', '-z', '-v', '--stage', '--others', '--exclude-standard']),
    filtered(usable),
    filtered(usable.filter((name) => ENCRYPTING_FILTERS.test(name))),
  ]);

  const found: Inventory = { send: [], quiet: prefix ? [] : converted, secrets: [], submodules: [], leftOut: [] };
  const withheld = new Set(encrypted);
  const submodules = new Set<string>();
  for (const entry of entries) {
    const tracked = entry[0] !== '?';
    const inner = entry.slice(tracked ? entry.indexOf('\t') + 1 : 2);
    const path = prefix + inner;
    if (tracked && entry.startsWith(GITLINK, 2)) submodules.add(path);
    else if (path.endsWith('/')) found.leftOut.push(path);
    else if (tracked ? withheld.has(inner) : isSecret(path)) found.secrets.push(path);
    else found.send.push(path);
    // Outside a sparse checkout, or marked as unchanged by the user.
    if (!prefix && /^[Sa-z]/.test(entry)) found.quiet.push(path);
  }
  for (const path of submodules) {
    if (!existsSync(join(root, shown(path), '.git'))) {
      found.leftOut.push(`${path}/`);
      continue;
    }
    const inner = await takeInventory(root, filters, `${path}/`);
    found.submodules.push(path);
    for (const kind of ['send', 'secrets', 'submodules', 'leftOut'] as const)
      found[kind] = found[kind].concat(inner[kind]);
  }
  return found;
}
