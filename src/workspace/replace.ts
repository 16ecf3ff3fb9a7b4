import { chmodSync, lstatSync, mkdirSync, readdirSync, renameSync, rmdirSync } from 'node:fs';
import { MeshError, messageOf } from '../base/errors.ts';
import { ancestorsOf, bytesOf, shown } from './git.ts';
import type { Entry } from './store.ts';

const lstat = (path: Buffer) => lstatSync(path, { throwIfNoEntry: false });

/** A private file stays private, and whoever could read a file may run it once it is executable. */
const permissionsFor = (old: number, { mode }: Entry) =>
  (mode === '100755' ? old | ((old & 0o444) >> 2) : old & ~0o111) & 0o777;

/**
 * Moves the files in `staging`/new into `root`, and deletes the paths that have no entry. Whatever is
 * replaced is first moved aside, so that any failure can put everything back.
 */
export function replaceFiles(root: string, staging: string, plan: Map<string, Entry | undefined>): void {
  const undo: (() => void)[] = [];
  const at = (path: string) => bytesOf(root, path);
  const move = (from: Buffer, to: Buffer) => {
    renameSync(from, to);
    undo.push(() => renameSync(to, from));
  };
  const setAside = (path: string) => move(at(path), bytesOf(staging, `old-${undo.length}`));

  function remove(path: string): void {
    setAside(path);
    for (const folder of ancestorsOf(path).reverse()) {
      if (readdirSync(at(folder)).length > 0) break;
      setAside(folder);
    }
  }

  function write(path: string, entry: Entry): void {
    for (const folder of ancestorsOf(path)) {
      const stat = lstat(at(folder));
      // Checked again here: where letter case is ignored, a link written a moment ago can be in the way.
      if (stat && !stat.isDirectory()) throw new Error(`${shown(folder)} is not a folder`);
      if (stat) continue;
      mkdirSync(at(folder));
      undo.push(() => rmdirSync(at(folder)));
    }
    const [old, staged] = [lstat(at(path)), bytesOf(staging, `new/${path}`)];
    if (old?.isFile() && lstat(staged)?.isFile()) chmodSync(staged, permissionsFor(old.mode, entry));
    if (old) setAside(path);
    move(staged, at(path));
  }

  try {
    for (const [path, entry] of plan) if (!entry) remove(path);
    for (const [path, entry] of plan) if (entry) write(path, entry);
  } catch (cause) {
    for (const step of undo.reverse()) step();
    throw new MeshError('workspace', `Cannot write the changes, so none were made: ${messageOf(cause)}`, { cause });
  }
}
