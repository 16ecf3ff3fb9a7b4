// Reads the folders and archives that skills come in, within limits, and writes nothing.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { MeshError, messageOf } from '../base/errors.ts';
import { formatBytes, MIB } from '../base/limits.ts';
import { badFile } from './front-matter.ts';

export const ARCHIVE_BYTES = 10 * MIB;
const EXPANDED_BYTES = 50 * MIB;
const MAX_FILES = 2000;
const LITTER = /(^|\/)(\.git|node_modules|__MACOSX|\.DS_Store)(\/|$)/;

/** By path, with "/" between the parts. */
export type Files = Map<string, { bytes: Uint8Array; executable: boolean }>;

export const isSkillFile = (path: string): boolean => posix.basename(path).toLowerCase() === 'skill.md';
export const isZip = (bytes: Uint8Array): boolean => bytes[0] === 0x50 && bytes[1] === 0x4b;

/** Counts each file before it is read. */
function budget(where: string): (size: number) => void {
  let [files, bytes] = [0, 0];
  return (size) => {
    bytes += size;
    if (++files <= MAX_FILES && bytes <= EXPANDED_BYTES) return;
    throw new MeshError('too_large', `${where} holds more than ${formatBytes(EXPANDED_BYTES)} or ${MAX_FILES} files.`);
  };
}

/** Links are left out, and named in `skipped`. */
export function readFolder(root: string, skipped: string[]): Files {
  const files: Files = new Map();
  const spend = budget(root);
  const visit = (dir: string) => {
    for (const entry of readdirSync(join(root, dir), { withFileTypes: true })) {
      const path = posix.join(dir, entry.name);
      if (LITTER.test(path)) continue;
      if (entry.isDirectory()) visit(path);
      else if (!entry.isFile()) skipped.push(path);
      else {
        const { size, mode } = statSync(join(root, path));
        spend(size);
        files.set(path, { bytes: readFileSync(join(root, path)), executable: (mode & 0o100) !== 0 });
      }
    }
  };
  visit('');
  return files;
}

/** A link in an archive becomes a plain file, and no entry grows past the size that it declares. */
export async function readZip(archive: Uint8Array, where: string): Promise<Files> {
  const { unzipSync } = await import('fflate');
  const spend = budget(where);
  const pathOf = (name: string) => posix.normalize(name.replaceAll('\\', '/'));
  const executables = new Set<string>();
  try {
    const entries = unzipSync(archive, {
      filter({ name, size, originalSize, attrs }) {
        const path = pathOf(name);
        if (/^(\/|\.\.(\/|$)|\w:)|\0/.test(path)) throw badFile(where, `its entry "${name}" leads outside its folder.`);
        if (path.endsWith('/') || LITTER.test(path)) return false;
        spend(Math.max(size, originalSize));
        if ((attrs >>> 16) & 0o100) executables.add(name);
        return true;
      },
    });
    return new Map(
      Object.entries(entries).map(([name, bytes]) => [pathOf(name), { bytes, executable: executables.has(name) }]),
    );
  } catch (error) {
    throw error instanceof MeshError ? error : badFile(where, `it cannot be unpacked: ${messageOf(error)}.`);
  }
}
