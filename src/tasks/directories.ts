import { mkdirSync, rmdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Place } from '../agents/session.ts';
import { MeshError, messageOf } from '../base/errors.ts';

/** Gives each task a directory of its own, at the same path for every turn. */
export class Directories {
  readonly #base: string;

  constructor(workDir: string) {
    this.#base = join(workDir, 'tasks');
  }

  enter(id: string): Place {
    const root = join(this.#base, id);
    try {
      mkdirSync(root, { recursive: true, mode: 0o700 });
    } catch (cause) {
      throw new MeshError('workspace', `Cannot make the task's directory: ${messageOf(cause)}`, { cause });
    }
    return { root, cwd: root };
  }

  /** Called once the task's processes are gone. */
  vacate(id: string): void {
    try {
      rmdirSync(join(this.#base, id));
    } catch {
      // It holds files, which stay until the task is pruned.
    }
  }

  remove(id: string): Promise<void> {
    return rm(join(this.#base, id), { recursive: true, force: true });
  }
}
