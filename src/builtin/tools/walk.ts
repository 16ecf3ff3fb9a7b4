import { lstatSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { readText } from '../../base/files.ts';
import { MIB } from '../../base/limits.ts';
import { projectDirs } from '../../skills/places.ts';

type Rules = { dir: string; patterns: Ignore }[];

function rulesIn(dir: string): Rules {
  const path = join(dir, '.gitignore');
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MIB) return [];
  return [{ dir, patterns: ignore({ ignoreCase: false, allowRelativePaths: true }).add(readText(path) ?? '') }];
}

/** The nearest file that has an opinion decides. */
function isIgnored(rules: Rules, path: string, suffix: string): boolean {
  for (const { dir, patterns } of rules) {
    const { ignored, unignored } = patterns.test(relative(dir, path) + suffix);
    if (ignored || unignored) return ignored;
  }
  return false;
}

async function* visit(dir: string, above: Rules, signal: AbortSignal): AsyncGenerator<string> {
  signal.throwIfAborted();
  const entries = await readdir(dir, { withFileTypes: true }).catch(() => []);
  const rules = entries.some(({ name }) => name === '.gitignore') ? [...rulesIn(dir), ...above] : above;
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(dir, entry.name);
    if (entry.name === '.git' || isIgnored(rules, path, entry.isDirectory() ? '/' : '')) continue;
    if (entry.isDirectory()) yield* visit(path, rules, signal);
    else if (entry.isFile()) yield path;
  }
}

/** The files under `start` that git would not ignore. Links are never followed, so it stays inside `root`. */
export function walk(root: string, start: string, signal: AbortSignal): AsyncIterable<string> | string[] {
  if (!lstatSync(start).isDirectory()) return [start];
  const above = projectDirs({ root, cwd: dirname(start) }).flatMap(rulesIn);
  // An ignored directory that is asked for by name is searched.
  return visit(start, isIgnored(above, start, '/') ? [] : above, signal);
}
