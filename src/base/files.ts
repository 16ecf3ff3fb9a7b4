import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { codeOf } from './errors.ts';

/** The file's text without a byte order mark, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Replaces a file whole or not at all, readable by its owner alone unless `mode` says otherwise. */
export function writeAtomically(path: string, text: string, { mode = 0o600, flush = true } = {}): void {
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, text, { mode, flush });
  renameSync(draft, path);
}
