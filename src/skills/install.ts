import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, posix, resolve } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { formatBytes } from '../base/limits.ts';
import { findSkills, skillNamed } from './catalog.ts';
import { badFile, isSkillFile, normalName, parseFrontMatter } from './front-matter.ts';
import { setEnabled } from './marks.ts';
import type { Places } from './places.ts';
import { fetchRemote, REMOTE_FILE, rawAddress, saveRemote } from './remote.ts';
import { ARCHIVE_BYTES, type Files, isZip, readFolder, readZip } from './sources.ts';

interface Package {
  name: string;
  write(dir: string): void;
}

function filesAt(path: string, skipped: string[]): { files: Files; name: string } {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new MeshError('usage', `There is no folder or file ${path}.`);
  if (stats.isDirectory()) return { files: readFolder(path, skipped), name: basename(path) };
  if (!stats.isFile() || stats.size > ARCHIVE_BYTES)
    throw new MeshError('too_large', `${path} is not a file of at most ${formatBytes(ARCHIVE_BYTES)}.`);
  const bytes = readFileSync(path);
  if (isZip(bytes)) return { files: readZip(bytes, path), name: basename(path).replace(/\.\w+$/, '') };
  if (!/\.md$/i.test(path)) throw badFile(path, 'it is not a folder, a ZIP or a SKILL.md.');
  const name = isSkillFile(path) ? basename(dirname(path)) : basename(path).slice(0, -'.md'.length);
  return { files: new Map([['SKILL.md', { bytes, executable: false }]]), name };
}

/** One for each folder that has a SKILL.md and is not inside another such folder. */
function localPackages(path: string, skipped: string[]): Package[] {
  const { files, name } = filesAt(path, skipped);
  const folderOf = (file: string) => file.slice(0, file.lastIndexOf('/') + 1);
  const heads = [...files].filter(([file]) => isSkillFile(file));
  const isNested = (folder: string) =>
    heads.some(([file]) => folder !== folderOf(file) && folder.startsWith(folderOf(file)));
  if (heads.length === 0) throw badFile(path, 'there is no SKILL.md in it.');
  return heads.flatMap(([head, { bytes }]) => {
    const folder = folderOf(head);
    if (isNested(folder)) return [];
    const where = /\.md$/i.test(path) ? path : join(path, head);
    return {
      name: parseFrontMatter(bytes, where, posix.basename(folder) || name).name,
      write(dir) {
        for (const [file, { bytes, executable }] of files) {
          if (!file.startsWith(folder)) continue;
          const target = join(dir, file.slice(folder.length));
          mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
          writeFileSync(target, bytes, { mode: executable ? 0o700 : 0o600 });
        }
      },
    };
  });
}

/**
 * A SKILL.md stands for its folder if that bears the skill's name. Any other, such as Downloads, may hold anything,
 * so it is only reported.
 */
function localSkills(path: string, skipped: string[]): { packages: Package[]; leftOut?: string } {
  const packages = localPackages(path, skipped);
  const folder = dirname(path);
  if (!isSkillFile(path) || statSync(path).isDirectory() || readdirSync(folder).length === 1) return { packages };
  const isItsOwn = packages[0]?.name === normalName(basename(folder)) && lstatSync(path).isFile();
  return isItsOwn ? { packages: localPackages(folder, skipped) } : { packages, leftOut: folder };
}

async function remotePackage(url: string): Promise<Package> {
  const remote = await fetchRemote(rawAddress(url));
  return { name: remote.document.name, write: (dir) => saveRemote(join(dir, REMOTE_FILE), remote) };
}

/** Copies the skills of a folder, a ZIP or a URL into the home. Nothing is written unless all of them are sound. */
export async function addSkills(home: string, from: string, replace = false) {
  const skipped: string[] = [];
  const { packages, leftOut } = /^https?:\/\//i.test(from)
    ? { packages: [await remotePackage(from)] }
    : localSkills(resolve(from), skipped);
  const store = join(home, 'skills');
  const added = packages.map(({ name }) => name);
  for (const [index, name] of added.entries()) {
    if (added.indexOf(name) < index) throw badFile(from, `two of its skills are named "${name}".`);
    if (!replace && lstatSync(join(store, name), { throwIfNoEntry: false }))
      throw new MeshError('conflict', `There is already a skill "${name}". To replace it, pass --force.`);
  }
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const drafts = mkdtempSync(join(store, '.adding-'));
  try {
    for (const { name, write } of packages) write(join(drafts, name));
    for (const name of added) {
      rmSync(join(store, name), { recursive: true, force: true });
      renameSync(join(drafts, name), join(store, name));
    }
  } finally {
    rmSync(drafts, { recursive: true, force: true });
  }
  return { added, skipped, leftOut };
}

/** Only what is in the node's home is ours to delete. */
export function removeSkill(places: Places, typed: string): string {
  const { home } = places;
  const isOurs = ({ path }: { path: string }) => dirname(dirname(path)) === join(home, 'skills');
  const { name, path } = skillNamed([...findSkills({ home }).found.filter(isOurs), ...findSkills(places).found], typed);
  if (!isOurs({ path })) {
    const remedy = `Turn it off with: acpmesh skills disable ${name}`;
    throw new MeshError('usage', `"${name}" is in ${dirname(path)}, which acpmesh does not manage. ${remedy}`);
  }
  rmSync(dirname(path), { recursive: true });
  setEnabled(home, name, true);
  return name;
}
