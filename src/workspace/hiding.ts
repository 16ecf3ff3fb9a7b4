import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { pathInside } from '../base/paths.ts';

// Beside the directory, with each path in a file's name, so that a crash loses nothing.
const stashOf = (root: string) => `${root}.hidden`;

/** Moves files out of a task's directory until `unhide`. Returns their relative paths. */
export function hide(root: string, paths: string[]): string[] {
  return paths.map((path) => {
    const name = relative(root, path);
    const stashed = join(stashOf(root), encodeURIComponent(name));
    mkdirSync(stashOf(root), { recursive: true });
    rmSync(stashed, { recursive: true, force: true });
    renameSync(path, stashed);
    return name;
  });
}

/** Puts hidden files back, except where the agent has made its own or removed their folder. */
export function unhide(root: string): void {
  if (!existsSync(stashOf(root))) return;
  for (const entry of readdirSync(stashOf(root))) {
    const path = join(root, decodeURIComponent(entry));
    const hasPlace = existsSync(dirname(path)) && pathInside(root, dirname(path)) !== undefined;
    if (hasPlace && !lstatSync(path, { throwIfNoEntry: false })) renameSync(join(stashOf(root), entry), path);
  }
  rmSync(stashOf(root), { recursive: true, force: true });
}
