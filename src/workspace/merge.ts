import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { capture, Lookout } from './capture.ts';
import { bytesOf, type Git, nulList, shown, someOf } from './git.ts';
import { replaceFiles } from './replace.ts';
import { type Entry, exclusively, type Store } from './store.ts';
import { isSafePath } from './tree.ts';

const FILE_MODES = ['100644', '100755'];
const MODES = [...FILE_MODES, '120000'];
/** `git merge-file` exits with the number of conflicts, or with 255 for a binary file. */
const MERGE_FAILURES = Array.from({ length: 255 }, (_, i) => i + 1);

const same = (a: Entry | undefined, b: Entry | undefined) => a?.oid === b?.oid && a?.mode === b?.mode;
const isFile = (entry: Entry | undefined): entry is Entry => FILE_MODES.includes(entry?.mode ?? '');

/** Writes entries as files under `dir`, byte for byte. */
export async function materialize(git: Git, entries: [string, Entry][], dir: string, index: string): Promise<void> {
  mkdirSync(dir, { recursive: true });
  const there = git.over(dir, index);
  await there.run(['update-index', '-z', '--index-info'], {
    input: nulList(entries.map(([path, { mode, oid }]) => `${mode} ${oid}\t${path}`)),
  });
  await there.run(['checkout-index', '-a']);
}

/** Runs `work` with a folder that is removed afterwards. */
export async function withScratch<T>(prefix: string, work: (dir: string) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(prefix);
  try {
    return await work(dir);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

async function entriesOnDisk(
  store: Store,
  root: string,
  paths: string[],
  scratch: string,
): Promise<Map<string, Entry>> {
  const git = store.git.over(root, join(scratch, 'ours.index'));
  await capture(git, root, Number.POSITIVE_INFINITY, async () => paths);
  const lines = await git.list(['ls-files', '-z', '--stage']);
  return new Map(
    lines.map((line) => [
      line.slice(line.indexOf('\t') + 1),
      { mode: line.slice(0, 6), oid: line.split(' ')[1] ?? '' },
    ]),
  );
}

async function mergeFile(
  { git }: Store,
  [ours, base, theirs]: [Entry, Entry, Entry],
  scratch: string,
): Promise<Entry | undefined> {
  const mode = theirs.mode === base.mode ? ours.mode : theirs.mode;
  if (ours.oid === base.oid || ours.oid === theirs.oid) return { mode, oid: theirs.oid };
  if (theirs.oid === base.oid) return { mode, oid: ours.oid };
  return withScratch(join(scratch, 'merge-'), async (dir) => {
    await materialize(git, Object.entries({ ours, base, theirs }), dir, join(dir, 'index'));
    const { child, done } = git.spawn(
      ['merge-file', '-q', ...['ours', 'base', 'theirs'].map((side) => join(dir, side))],
      MERGE_FAILURES,
    );
    child.stdin.end();
    child.stdout.resume();
    if ((await done) !== 0) return undefined;
    return {
      mode,
      oid: await git.line(['hash-object', '-w', '--stdin'], { input: readFileSync(join(dir, 'ours'), 'latin1') }),
    };
  });
}

function filesUnder(root: string, dir: string): string[] {
  return readdirSync(bytesOf(root, dir), 'latin1').flatMap((name) => {
    const path = `${dir}/${name}`;
    return new Lookout(root).stat(path)?.isDirectory() ? filesUnder(root, path) : path;
  });
}

/** The writes that something which is staying stands in the way of: a link or a file above, or a folder in their place. */
function obstructed(root: string, plan: Map<string, Entry | undefined>): string[] {
  const lookout = new Lookout(root);
  const goes = (path: string) => plan.has(path) && !plan.get(path);
  return [...plan].flatMap(([path, entry]) => {
    const blocker = entry && lookout.blocker(path);
    const inPlace = entry && lookout.stat(path)?.isDirectory() ? filesUnder(root, path) : [];
    return (blocker && !goes(blocker)) || !inPlace.every(goes) ? path : [];
  });
}

export interface Merged {
  /** Written or deleted. */
  written: string[];
  /** Changes that were here once, and that this side has since taken back. They were left out. */
  undone: string[];
}

/**
 * Brings the changes from `bases` to `theirs` into the files under `root`, all or nothing. The first base
 * is the latest state that both sides are known to have had; `redo` restores what was undone since then.
 * The merge is path by path on exact bytes, so no attribute, filter or merge driver has a say in it.
 */
export function mergeInto(store: Store, root: string, bases: string[], theirs: string, redo = false): Promise<Merged> {
  return exclusively(root, () =>
    withScratch(join(store.dir, 'scratch-'), async (scratch) => {
      const diffs = await Promise.all(
        bases.map(async (base) => new Map((await store.differences(base, theirs)).map((one) => [one.path, one]))),
      );
      const changed = new Map(diffs.flatMap((diff) => [...diff].map(([path, { after }]) => [path, after] as const)));
      const unsafe = [...changed].filter(
        ([path, entry]) => !isSafePath(shown(path)) || (entry && !MODES.includes(entry.mode)),
      );
      if (unsafe.length > 0)
        throw new MeshError(
          'forbidden',
          `The result holds paths that are not safe to write: ${someOf(unsafe.map(([path]) => path))}`,
        );

      const onDisk = await entriesOnDisk(store, root, [...changed.keys()], scratch);
      const plan = new Map<string, Entry | undefined>();
      const conflicts: string[] = [];
      const undone: string[] = [];
      for (const [path, wanted] of changed) {
        const ours = onDisk.get(path);
        const [base, ...earlier] = diffs.map((diff) => (diff.has(path) ? diff.get(path)?.before : wanted));
        if (same(ours, wanted)) continue;
        const unedited = [base, ...earlier].some((known) => same(ours, known));
        if (unedited && same(base, wanted) && !redo) undone.push(path);
        else if (unedited) plan.set(path, wanted);
        else if (!same(base, wanted)) {
          const merged =
            isFile(ours) && isFile(base) && isFile(wanted)
              ? await mergeFile(store, [ours, base, wanted], scratch)
              : undefined;
          if (!merged) conflicts.push(path);
          else if (!same(merged, ours)) plan.set(path, merged);
        }
      }
      const all = [...conflicts, ...obstructed(root, plan)];
      if (all.length > 0)
        throw new MeshError('conflict', `Both sides changed ${someOf(all, 50)}. Nothing was written.`, {
          data: { paths: all.map(shown) },
        });

      // On the same file system as the files, so that each is put in place by a rename.
      if (plan.size > 0) {
        await withScratch(join(root, '.acpmesh-apply-'), async (staging) => {
          const writes = [...plan].filter((write): write is [string, Entry] => write[1] !== undefined);
          await materialize(store.git, writes, join(staging, 'new'), join(scratch, 'new.index'));
          replaceFiles(root, staging, plan);
        });
      }
      return { written: [...plan.keys()].map(shown), undone: undone.map(shown) };
    }),
  );
}
