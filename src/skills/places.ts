import { readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { messageOf } from '../base/errors.ts';
import { bundled } from '../base/install.ts';
import { lineage } from '../base/lineage.ts';
import { isSecret, pathInside } from '../base/paths.ts';

const MAX_ENTRIES = 500;

/** Where skills and roles are looked for. */
export interface Places {
  /** The node's home. */
  home: string;
  /** Nothing in a project is trusted, and none of its files may lead outside `root`. */
  project?: { root: string; cwd: string };
}

export interface Folder {
  path: string;
  source: 'project' | 'user' | 'bundled';
}

export const entriesOf = (dir: string): string[] => {
  try {
    return readdirSync(dir).sort();
  } catch {
    return [];
  }
};

/** The project around `cwd`: its git checkout, or else only itself. */
export function projectAt(cwd: string): { root: string; cwd: string } {
  return { root: lineage(cwd).find((dir) => entriesOf(dir).includes('.git')) ?? cwd, cwd };
}

/** From `cwd` up to `root`. */
export const projectDirs = ({ root, cwd }: { root: string; cwd: string }): string[] =>
  lineage(cwd).filter((dir) => !relative(root, dir).startsWith('..'));

/** In the order in which they are searched. */
export function foldersOf(kind: 'skills' | 'roles', { home, project }: Places): Folder[] {
  const shared = (dir: string) => [
    join(dir, '.agents', kind),
    join(dir, '.claude', kind === 'roles' ? 'agents' : kind),
  ];
  const from = (source: Folder['source'], paths: string[]) => paths.map((path) => ({ path, source }));
  const dirs = project ? projectDirs(project).filter((dir) => dir !== homedir()) : [];
  return [
    ...from('project', dirs.flatMap(shared)),
    ...from('user', [join(home, kind), ...shared(homedir())]),
    ...from('bundled', [join(dirname(bundled('agent')), 'library', kind)]),
  ];
}

/** A project's file is read without asking anyone, so it must not be a link to a secret or to somewhere else. */
export function checkProjectFile(root: string, path: string): void {
  const inner = pathInside(root, path);
  if (inner === undefined || isSecret(inner)) throw new Error(`${path}: it links to a secret, or outside the project.`);
}

/** What `read` makes of each entry of each folder. The first of a name wins, and a bad file hides no other. */
export function collect<T extends { name: string }>(
  folders: Folder[],
  read: (path: string, folder: Folder) => T | undefined,
): { found: T[]; problems: string[] } {
  const found = new Map<string, T>();
  const problems: string[] = [];
  for (const folder of folders) {
    const entries = entriesOf(folder.path).filter((entry) => !entry.startsWith('.'));
    if (entries.length > MAX_ENTRIES) problems.push(`${folder.path}: only its first ${MAX_ENTRIES} entries are read.`);
    for (const entry of entries.slice(0, MAX_ENTRIES)) {
      try {
        const item = read(join(folder.path, entry), folder);
        if (item && !found.has(item.name)) found.set(item.name, item);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
  }
  return { found: [...found.values()], problems };
}
