// Reads the folders and archives that skills come in, within limits, and writes nothing.
import { constants, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Unzip, UnzipInflate, unzipSync } from 'fflate';
import { MeshError, messageOf } from '../base/errors.ts';
import { formatBytes, MIB } from '../base/limits.ts';
import { badFile } from './front-matter.ts';

export const ARCHIVE_BYTES = 10 * MIB;
const EXPANDED_BYTES = 50 * MIB;
const MAX_FILES = 2000;
const SLICE = 16_384;
const LITTER = /(^|\/)(\.git|node_modules|__MACOSX|\.DS_Store)(\/|$)/;

/** By path, with "/" between the parts. */
export type Files = Map<string, { bytes: Uint8Array; executable: boolean }>;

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

const pathOf = (name: string) => posix.normalize(name.replaceAll('\\', '/'));

/** What an archive says that it holds, by entry name. */
function listZip(archive: Uint8Array, where: string): Map<string, { size: number; executable: boolean }> {
  const listed: ReturnType<typeof listZip> = new Map();
  const spend = budget(where);
  unzipSync(archive, {
    filter({ name, originalSize: size, attrs }) {
      const path = pathOf(name);
      const mode = attrs >>> 16;
      if (/^(\/|\.\.(\/|$)|\w:)|\0/.test(path)) throw badFile(where, `its entry "${name}" leads outside its folder.`);
      if (path.endsWith('/') || LITTER.test(path)) return false;
      if ((mode & constants.S_IFMT) === constants.S_IFLNK) throw badFile(where, `its entry "${name}" is a link.`);
      spend(size);
      listed.set(name, { size, executable: (mode & 0o100) !== 0 });
      return false;
    },
  });
  return listed;
}

/** Inflates a slice at a time, so that an entry is stopped as soon as it outgrows the size that it declares. */
function unpack(archive: Uint8Array, listed: ReturnType<typeof listZip>): Files {
  const files: Files = new Map();
  const unzip = new Unzip((entry) => {
    const declared = listed.get(entry.name);
    if (!declared) return;
    listed.delete(entry.name);
    const bytes = new Uint8Array(declared.size);
    let size = 0;
    entry.ondata = (error, data, final) => {
      if (error) throw error;
      size += data.length;
      if (final ? size !== bytes.length : size > bytes.length)
        throw new Error(`"${entry.name}" is not of its stated size`);
      bytes.set(data, size - data.length);
      if (final) files.set(pathOf(entry.name), { bytes, executable: declared.executable });
    };
    entry.start();
  });
  unzip.register(UnzipInflate);
  for (let at = 0; at < archive.length; at += SLICE)
    unzip.push(archive.subarray(at, at + SLICE), at + SLICE >= archive.length);
  if (listed.size > 0) throw new Error('some of its files are missing');
  return files;
}

export function readZip(archive: Uint8Array, where: string): Files {
  try {
    return unpack(archive, listZip(archive, where));
  } catch (error) {
    throw error instanceof MeshError ? error : badFile(where, `it cannot be unpacked: ${messageOf(error)}.`);
  }
}
