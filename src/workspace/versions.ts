import { shown } from './git.ts';
import type { Entry, Store } from './store.ts';

const MOST_FILES = 100;
const FILE_BYTES = 512 * 1024;
const TOTAL_BYTES = 8 * 1024 * 1024;

export interface Versions {
  path: string;
  change: 'added' | 'deleted' | 'changed';
  /** Absent for what is not a plain text file of a size to read. */
  text?: { before?: string; after?: string };
}

/** Every path that differs between two trees, the first ones with their text on both sides. */
export async function versionsOf(store: Store, from: string, to: string): Promise<Versions[]> {
  const differences = await store.differences(from, to);
  const isFile = (entry?: Entry): entry is Entry => entry?.mode.startsWith('100') ?? false;
  const files = differences.slice(0, MOST_FILES).flatMap(({ before, after }) => [before, after].filter(isFile));
  const lines = (oids: string[]) => ({ input: oids.map((oid) => `${oid}\n`).join('') });
  const sizes = await store.git.run(['cat-file', '--batch-check'], lines(files.map(({ oid }) => oid)));

  let room = TOTAL_BYTES;
  const wanted = [...sizes.matchAll(/^(\w+) blob (\d+)$/gm)].flatMap(([header, oid = '', digits]) => {
    const size = Number(digits);
    if (size > Math.min(FILE_BYTES, room)) return [];
    room -= size;
    return { header, oid, size };
  });
  const output = await store.git.run(['cat-file', '--batch'], lines(wanted.map(({ oid }) => oid)));
  const texts = new Map<string, string>();
  let at = 0;
  for (const { header, oid, size } of wanted) {
    const bytes = output.slice(at + header.length + 1, at + header.length + 1 + size);
    if (!bytes.includes('\0')) texts.set(oid, shown(bytes));
    at += header.length + size + 2;
  }

  return differences.map(({ path, before, after }) => {
    const readable = [before, after].every((entry) => !entry || (isFile(entry) && texts.has(entry.oid)));
    const text = { before: before && texts.get(before.oid), after: after && texts.get(after.oid) };
    const change = before ? (after ? 'changed' : 'deleted') : 'added';
    return { path: shown(path), change, text: readable && text.before !== text.after ? text : undefined };
  });
}
