import { dirname } from 'node:path';

/** `dir` and each directory above it, nearest first. */
export function lineage(dir: string): string[] {
  const parent = dirname(dir);
  return parent === dir ? [dir] : [dir, ...lineage(parent)];
}
