// Runs in the container. A newer release may change the database's format, and a rollback then needs it as it was.
import { constants, copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Home } from '../base/home.ts';
import { SETTINGS_DIR, settingsPath } from './layout.ts';

const PREFIX = 'before-';

const databaseFiles = ({ database }: Home) => [database, `${database}-wal`];
const othersThan = (revision: string) =>
  readdirSync(SETTINGS_DIR)
    .map((file) => join(SETTINGS_DIR, file))
    .filter((path) => path !== settingsPath(revision));
const backupsFor = (revision: string) => othersThan(revision).filter((path) => basename(path).startsWith(PREFIX));

/** Copies the database before a revision that replaces another first opens it. */
export function backUp(home: Home, revision: string): void {
  // With a backup there, this is a restart or a rollback.
  if (othersThan(revision).length === 0 || backupsFor(revision).length > 0) return;
  const draft = join(SETTINGS_DIR, 'draft');
  mkdirSync(draft, { recursive: true, mode: 0o700 });
  for (const file of databaseFiles(home).filter(existsSync)) {
    copyFileSync(file, join(draft, basename(file)), constants.COPYFILE_FICLONE);
  }
  renameSync(draft, join(SETTINGS_DIR, PREFIX + revision));
}

/** Puts back the database that another revision found. Returns whether there was one. */
export function restore(home: Home, revision: string): boolean {
  const backup = backupsFor(revision).find((path) => basename(path) !== PREFIX + revision);
  if (!backup) return false;
  for (const file of databaseFiles(home)) {
    rmSync(file, { force: true });
    if (existsSync(join(backup, basename(file)))) copyFileSync(join(backup, basename(file)), file);
  }
  return true;
}

/** Deletes the backups, and the settings of every other revision. */
export function keepOnly(revision: string): void {
  for (const path of othersThan(revision)) rmSync(path, { recursive: true, force: true });
}
