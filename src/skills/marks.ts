// Whether a skill is disabled, and when it was last used. Each is an empty file, so that many agents and the
// command can write at once with no lock.
import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const DAY_MS = 86_400_000;

const marksIn = (home: string) => join(home, 'agent', 'skill-marks-v1');
// By name, since a project's skill has another path in each checkout.
const usedMark = (home: string, name: string) => join(marksIn(home), 'used', name);

export const disabledDir = (home: string): string => join(marksIn(home), 'disabled');

function touch(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, '', { mode: 0o600 });
}

export function setEnabled(home: string, name: string, enabled: boolean): void {
  const mark = join(disabledDir(home), name);
  if (enabled) rmSync(mark, { force: true });
  else touch(mark);
}

export const markUsed = (home: string, name: string): void => touch(usedMark(home, name));

export const lastUsed = (home: string, name: string): number | undefined =>
  statSync(usedMark(home, name), { throwIfNoEntry: false })?.mtimeMs;

/** `since` is when the skill was last used or, if later, written. */
export function freshness(since: number, now: number): 'active' | 'stale' | 'archived' {
  const days = (now - since) / DAY_MS;
  return days >= 90 ? 'archived' : days >= 30 ? 'stale' : 'active';
}
