import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import type { Source } from '../tasks/record.ts';
import { readIncluded } from '../workspace/included.ts';
import { openRepository, type Repository, realDirectory } from '../workspace/repository.ts';
import { snapshot } from '../workspace/snapshot.ts';
import type { Tree } from '../workspace/tree.ts';
import type { Context } from './operation.ts';

export const Directory = z.string().refine(isAbsolute, 'Expected an absolute path');

export const WorkspaceOptions = z.object({
  cwd: Directory.optional().describe(
    "The caller's directory. If it is in a git repository, the working tree goes with the task",
  ),
  workspace: z.boolean().optional().describe('False gives the agent an empty directory'),
  include: z.array(z.string()).max(100).optional().describe('Ignored or secret files to send too, relative to `cwd`'),
  dir: z
    .string()
    .max(200)
    .optional()
    .describe("Run in place, in the directory that the running node's config shares under this name"),
});

function take(repository: Repository, include: string[], { node: { home, config, tasks } }: Context) {
  return snapshot(repository, {
    stores: home.stores,
    maxBytes: tasks.courier.maxBytes,
    withheld: [home.dir, config.workDir],
    include,
  });
}

/** Snapshots the working tree that a new task should carry, if there is one. */
export async function carryTree(
  { cwd, workspace, include = [], dir }: z.infer<typeof WorkspaceOptions>,
  context: Context,
): Promise<{ source?: Source; notices?: string[] }> {
  const carries = cwd !== undefined && workspace !== false && dir === undefined;
  if (carries && !existsSync(cwd)) throw new MeshError('usage', `There is no directory ${cwd} on this machine.`);
  const repository = carries ? await openRepository(realDirectory(cwd)) : undefined;
  if (carries && repository) {
    const { tree, notices } = await take(
      repository,
      include.map((file) => resolve(cwd, file)),
      context,
    );
    readIncluded(repository.root, tree.include);
    return { source: { root: repository.root, tree }, notices };
  }
  if (include.length > 0) throw new MeshError('usage', 'Files can be included only when a working tree is sent.');
  if (cwd === undefined || dir !== undefined) return {};
  return {
    notices: [
      `${workspace === false ? 'No files are sent' : 'This is not a git repository'}, so the agent gets an empty directory.`,
    ],
  };
}

/** The tree for a follow-up: the task's own, or with `sync` the working tree as it is now. */
export async function continueTree(
  id: string,
  sync: boolean,
  context: Context,
): Promise<{ tree?: Tree; notices?: string[] }> {
  const { courier, journal } = context.node.tasks;
  const source = courier.sourceOf(id);
  if (!sync) return { tree: source?.tree };
  const repository = source && existsSync(source.root) ? await openRepository(source.root) : undefined;
  if (!source || !repository)
    throw new MeshError(
      'usage',
      'Edits can be synced only from the repository that the task was started in, on this node.',
    );
  const { tree, notices } = await take(
    repository,
    (source.tree.include ?? []).map((file) => resolve(source.root, file)),
    context,
  );
  const {
    task,
    notes: { applied },
  } = journal.get(id);
  const holdsResult = applied?.root === source.root && applied.from === task.changes?.from;
  // The files are as they were before the result was applied, so the user has taken it back.
  if (holdsResult && tree.commit === task.changes?.base) journal.note(id, { applied: undefined });
  return { tree: { ...tree, sync: { applied: holdsResult ? applied.commit : undefined } }, notices };
}
