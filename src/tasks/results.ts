import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import { makeBranch } from '../workspace/branch.ts';
import { shown } from '../workspace/git.ts';
import { type Merged, mergeInto } from '../workspace/merge.ts';
import { openRepository, type Repository, realDirectory } from '../workspace/repository.ts';
import type { Store } from '../workspace/store.ts';
import type { Changes } from '../workspace/tree.ts';
import { locate } from './lookup.ts';
import { isOpen } from './state.ts';
import type { Tasks } from './tasks.ts';

const FETCHES = 3;
const RELINK_MS = 500;

export interface Result {
  /** For a fan-out, its winner. */
  id: string;
  /** The task that was asked for. */
  named: string;
  changes: Changes;
  store: Store;
}

/**
 * A task's changes, fetched if they are not here yet. Undefined if it has none, unless the caller is
 * `applying` them and they take back what was applied before.
 */
export async function resultOf(tasks: Tasks, named: string, applying = false): Promise<Result | undefined> {
  const record = tasks.journal.get(named);
  // A fan-out has the changes that won, whatever the winner has done since.
  const { winner, changes, error, children = [] } = record.task;
  if (winner) await tasks.refresh(await locate(tasks, winner));
  const id = winner ?? named;
  const { task, notes } = tasks.journal.get(id);
  const { kind, dir } = task;
  if (isOpen(record) && !changes)
    throw new MeshError(
      'conflict',
      `Task ${shortId(id)} has not finished a turn yet. Wait with: acpmesh wait ${shortId(id)}`,
    );
  if (kind === 'fanout') {
    const why = error?.code === 'none_passed' ? 'No result passed the check' : 'This fan-out has no single winner';
    throw new MeshError('conflict', `${why}. To take one anyway, name its task: ${children.map(shortId).join(', ')}`);
  }
  if (dir !== undefined)
    throw new MeshError('usage', `Task ${shortId(id)} ran in place, so its changes are already in "${dir}".`);
  if (!changes) return undefined;
  const earlier = applying && notes.applied?.from === changes.from ? notes.applied : undefined;
  // Taking everything back needs only what the earlier result brought, so the peer may be off.
  const needed = changes.files > 0 ? changes : earlier && { ...changes, commit: earlier.commit };
  if (!needed || (changes.files === 0 && earlier?.to === changes.to)) return undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      return { id, named, changes, store: await tasks.courier.fetch(id, needed) };
    } catch (cause) {
      if (codeOf(cause) !== 'disconnected') throw cause;
      // Two nodes that have just found each other both dial, and one of the links is then dropped.
      await sleep(RELINK_MS);
      if (attempt === FETCHES || !tasks.mesh.link(task.peerId)) throw new MeshError('unavailable', messageOf(cause));
    }
  }
}

/** Part of the patch, cut at a line's end where there is one. `next` is where the rest starts. */
export async function readPatch(
  { store, changes }: Result,
  offset: number,
  limit: number,
  binary: boolean,
): Promise<{ bytes: Buffer; next?: number }> {
  const { child, done } = store.git.spawn([
    '-c',
    'core.quotePath=false',
    'diff-tree',
    '-p',
    '-M',
    ...(binary ? ['--binary'] : []),
    changes.from,
    changes.to,
  ]);
  const parts: Buffer[] = [];
  let seen = 0;
  for await (const chunk of child.stdout) {
    if (seen + chunk.length > offset) parts.push(chunk.subarray(Math.max(0, offset - seen)));
    seen += chunk.length;
    if (seen <= offset + limit) continue;
    const page = Buffer.concat(parts).subarray(0, limit);
    const length = page.lastIndexOf('\n') + 1 || limit;
    return { bytes: page.subarray(0, length), next: offset + length };
  }
  await done;
  return { bytes: Buffer.concat(parts) };
}

/** The repository at `cwd`, if it is the task's or shares its history. */
async function matchingRepository(tasks: Tasks, id: string, cwd: string): Promise<Repository> {
  const repository = await openRepository(cwd);
  const source = tasks.courier.sourceOf(id);
  const head = tasks.journal.get(id).task.changes?.start;
  const hasHead = async ({ git }: Repository) =>
    head !== undefined && (await git.line(['rev-parse', '--verify', '-q', `${head}^{commit}`], { allow: [1] })) !== '';
  if (repository && (repository.root === source?.root || (await hasHead(repository)))) return repository;
  throw new MeshError(
    'usage',
    `This is not the repository that the task was started in. Run the command in ${source?.root ?? 'a clone of it'}.`,
  );
}

/** The git tree of an earlier turn's result, if that was applied at `root`. */
export function appliedTree(
  tasks: Tasks,
  { id, changes }: Pick<Result, 'id' | 'changes'>,
  root: string,
): string | undefined {
  const { applied } = tasks.journal.get(id).notes;
  return applied?.from === changes.from && applied.root === realDirectory(root) ? applied.to : undefined;
}

/** Merges a result into the files at `cwd`. `again` also brings back what was applied before and has been undone. */
export async function applyResult(
  tasks: Tasks,
  { id, named, changes, store }: Result,
  cwd: string,
  again = false,
): Promise<Merged> {
  const root = changes.base ? (await matchingRepository(tasks, id, realDirectory(cwd))).root : realDirectory(cwd);
  const { commit, from, to } = changes;
  // What an earlier turn brought here is no longer the agent's change, and may have been edited since.
  const applied = appliedTree(tasks, { id, changes }, root);
  const bases = applied ? [applied, from] : [from];
  const merged = await mergeInto(store, root, bases, to, again).catch((error: unknown) => {
    if (!(error instanceof MeshError) || error.code !== 'conflict') throw error;
    const remedy = changes.base
      ? `To merge by hand: acpmesh apply ${shortId(named)} --branch NAME`
      : 'Apply it in an empty directory.';
    throw new MeshError('conflict', `${error.message} ${remedy}`, { data: error.data });
  });
  tasks.journal.note(id, { applied: { root, commit, from, to } });
  await tasks.journal.stored();
  return merged;
}

/** Returns the changed paths that a branch cannot hold. */
export async function branchResult(
  tasks: Tasks,
  { id, changes, store }: Result,
  cwd: string,
  name: string,
): Promise<string[]> {
  const { base } = changes;
  if (!base || !tasks.courier.sourceOf(id)) {
    throw new MeshError(
      'usage',
      'A branch can be made only of a task that carried a tree, on the node that started it. Leave out --branch.',
    );
  }
  const repository = await matchingRepository(tasks, id, realDirectory(cwd));
  const { title, peer, agent } = tasks.journal.get(id).task;
  const message = `${title}\n\nBy ${peer}/${agent}, in task ${shortId(id)}.`;
  return (await makeBranch(store, repository, name, { ...changes, base }, message)).map(shown);
}
