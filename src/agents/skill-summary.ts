import { unwatchFile, watchFile } from 'node:fs';
import { findSkills } from '../skills/catalog.ts';
import { disabledDir } from '../skills/marks.ts';
import { foldersOf } from '../skills/places.ts';

const MOST = 100;
const CHARS = 250;
const POLL_MS = 1000;

/** A node's own skills as words for `best-fit`, kept current. The bundled ones would match nearly every prompt. */
export class SkillSummary {
  lines: string[] = [];
  readonly #paths: string[];
  readonly #listener: () => void;

  constructor(home: string, changed: () => void) {
    const read = () => {
      const own = findSkills({ home }).found.filter(({ enabled, source }) => enabled && source !== 'bundled');
      this.lines = own.slice(0, MOST).map((one) => `${one.name}: ${one.description}`.slice(0, CHARS).toWellFormed());
    };
    this.#listener = () => {
      read();
      changed();
    };
    const folders = foldersOf('skills', { home }).filter(({ source }) => source === 'user');
    this.#paths = [...folders.map(({ path }) => path), disabledDir(home)];
    // Polled, since the folders need not exist yet.
    for (const path of this.#paths) watchFile(path, { interval: POLL_MS, persistent: false }, this.#listener);
    read();
  }

  stop(): void {
    for (const path of this.#paths) unwatchFile(path, this.#listener);
  }
}
