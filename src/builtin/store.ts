import { mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ModelMessage } from 'ai';
import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { readText, writeAtomically } from '../base/files.ts';
import { entriesOf } from '../skills/places.ts';
import { Role } from '../skills/role.ts';
import { MODES } from './rules.ts';

const Saved = z.object({
  version: z.literal(1),
  id: z.string(),
  cwd: z.string(),
  title: z.string().optional(),
  mode: z.enum(MODES),
  /** Set once a person has chosen one, which then outranks a role's. */
  model: z.string().optional(),
  role: Role.optional(),
  skills: z.array(z.string()),
  tokens: z.number(),
  messages: z.array(z.custom<ModelMessage>()),
});
export type Saved = z.infer<typeof Saved>;

const FILE = /^([\da-f]{16})\.json$/;

/** One file for each session. Compaction keeps it small enough to write whole at each step. */
export class SessionStore {
  readonly dir: string;

  constructor(home: string) {
    this.dir = join(home, 'agent', 'sessions');
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
  }

  save(session: Saved): void {
    writeAtomically(join(this.dir, `${session.id}.json`), JSON.stringify(session), { flush: false });
  }

  load(id: string): Saved {
    const path = join(this.dir, `${id}.json`);
    const text = FILE.test(`${id}.json`) ? readText(path) : undefined;
    if (text === undefined) throw new MeshError('not_found', `There is no session ${id.slice(0, 100)}`);
    try {
      return Saved.parse(JSON.parse(text));
    } catch {
      throw new MeshError('storage', `${path} is damaged, or was written by a newer acpmesh`);
    }
  }

  /** Newest first. */
  list(): { id: string; updatedAt: number }[] {
    const sessions = entriesOf(this.dir).flatMap((file) => {
      const [id, stats] = [FILE.exec(file)?.[1], statSync(join(this.dir, file), { throwIfNoEntry: false })];
      return id && stats ? { id, updatedAt: stats.mtimeMs } : [];
    });
    return sessions.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  prune(keepDays: number): void {
    const old = this.list().filter(({ updatedAt }) => updatedAt < Date.now() - keepDays * 86_400_000);
    for (const { id } of old) rmSync(join(this.dir, `${id}.json`), { force: true });
  }
}
