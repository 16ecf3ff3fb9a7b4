import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { MeshError, messageOf } from '../base/errors.ts';
import { formatBytes, MIB } from '../base/limits.ts';
import { pathInside } from '../base/paths.ts';
import { InnerPath } from './tree.ts';

const MAX_BYTES = 8 * MIB;

/** Files sent with `--include`. They are read for each turn, and are in no journal and no git store. */
export const Included = z.array(z.object({ path: InnerPath, base64: z.string() })).max(100);
export type Included = z.infer<typeof Included>;

export function readIncluded(root: string, paths: string[] = []): Included {
  try {
    const size = paths.reduce((sum, path) => sum + statSync(join(root, path)).size, 0);
    if (size > MAX_BYTES) throw new Error(`they come to more than ${formatBytes(MAX_BYTES)}`);
    return paths.map((path) => ({ path, base64: readFileSync(join(root, path), 'base64') }));
  } catch (cause) {
    throw new MeshError('workspace', `Cannot send the included files: ${messageOf(cause)}`, { cause });
  }
}

const isInside = (root: string, path: string) => pathInside(root, dirname(path)) !== undefined;

export function removeIncluded(root: string, paths: string[] = []): void {
  for (const path of paths) if (isInside(root, path)) rmSync(join(root, path), { recursive: true, force: true });
}

export function writeIncluded(root: string, files: Included): void {
  for (const { path, base64 } of files.filter((file) => isInside(root, file.path))) {
    removeIncluded(root, [path]);
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), base64, { encoding: 'base64', mode: 0o600, flag: 'wx' });
  }
}
