import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readText, writeAtomically } from '../../base/files.ts';
import { entriesOf } from '../../skills/places.ts';
import { defineTool, type Workspace } from '../tool.ts';

const MAX_NOTES = 1000;
const MAX_RECALLED = 10;
const SCOPES = ['project', 'user'] as const;
type Scope = (typeof SCOPES)[number];

const Note = z.object({ version: z.literal(1), topic: z.string(), text: z.string(), at: z.number() });

const digest = (...parts: string[]) => createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 24);

/** One file for each note, so that agents which run at once need no lock. */
const shelf = ({ home, user, project }: Workspace, scope: Scope) =>
  join(home, 'agent', 'memory', scope === 'user' ? digest(user) : digest(user, project));

function notesOn(dir: string): z.infer<typeof Note>[] {
  return entriesOf(dir).flatMap((file) => {
    try {
      return Note.parse(JSON.parse(readText(join(dir, file)) ?? ''));
    } catch {
      return []; // It is being written, or is a newer acpmesh's.
    }
  });
}

function save(dir: string, topic: string, text: string): string {
  const path = join(dir, `${digest(topic.toLowerCase())}.json`);
  if (text.trim() === '') {
    rmSync(path, { force: true });
    return 'Forgotten.';
  }
  if (!existsSync(path) && entriesOf(dir).length >= MAX_NOTES)
    throw new Error(`There are ${MAX_NOTES} notes already. Forget some first.`);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  writeAtomically(path, JSON.stringify({ version: 1, topic, text, at: Date.now() }));
  return 'Saved.';
}

async function recall(workspace: Workspace, query: string | undefined): Promise<string> {
  const [{ default: MiniSearch }, { stemmer }] = await Promise.all([import('minisearch'), import('stemmer')]);
  const notes = SCOPES.flatMap((scope) => notesOn(shelf(workspace, scope)).map((note) => ({ ...note, scope })))
    .sort((a, b) => b.at - a.at)
    .map((note, id) => ({ ...note, id }));
  const index = new MiniSearch({ fields: ['topic', 'text'], processTerm: (term) => stemmer(term.toLowerCase()) });
  index.addAll(notes);
  const found = query?.trim() ? index.search(query, { prefix: true }).flatMap(({ id }) => notes[id] ?? []) : notes;
  const shown = found.slice(0, MAX_RECALLED).map(({ topic, scope, text }) => `${topic} (${scope}): ${text}`);
  return shown.join('\n\n') || 'Nothing is remembered about that.';
}

export const memoryTools = [
  defineTool({
    name: 'save_memory',
    group: 'memory',
    permission: 'write',
    description:
      'Keep a lasting fact or preference for later tasks. It replaces the note on that topic. Empty text forgets it.',
    input: {
      topic: z.string().min(1).max(200),
      text: z.string().max(4000),
      scope: z.enum(SCOPES).optional().describe('"user" holds in all of their projects. Default: project'),
    },
    // It names no path, since it outlives the task: approving edits to a throwaway copy does not cover it.
    plan: ({ topic, text, scope = 'project' }) => ({
      title: `Remember ${topic}`,
      kind: 'edit',
      run: (_, { workspace }) => save(shelf(workspace, scope), topic, text),
    }),
  }),

  defineTool({
    name: 'recall_memory',
    group: 'memory',
    permission: 'read',
    description: 'Search the notes kept for this user and this project. With no query, the newest.',
    input: { query: z.string().max(1000).optional() },
    // These are the caller's own notes, so whoever may read the project may read them.
    plan: ({ query }) => ({
      title: `Recall ${query || 'recent notes'}`,
      kind: 'search',
      path: '.',
      run: (_, { workspace }) => recall(workspace, query),
    }),
  }),
];
