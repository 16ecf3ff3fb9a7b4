import { join } from 'node:path';
import { MeshError } from '../base/errors.ts';
import { ancestorsOf, Git, nulList, raw, shown } from './git.ts';
import { configText, FALLBACK_AUTHOR } from './git-config.ts';
import { materialize, withScratch } from './merge.ts';
import type { Repository } from './repository.ts';
import { type Entry, type Store, writeGitDir } from './store.ts';
import type { Changes } from './tree.ts';

export async function quietPaths({ git }: Store, commit: string): Promise<string[]> {
  const [, message = '[]'] = (await git.run(['cat-file', 'commit', `${commit}^`])).split('\n\n');
  // Git stores a message as UTF-8, whatever it was given.
  return JSON.parse(shown(message));
}

/**
 * Makes a branch of the agent's commits, and one more of whatever it left uncommitted. Returns the changed
 * paths that lie inside submodules, which a commit here cannot hold. No filter runs: only line endings are converted.
 */
export function makeBranch(
  store: Store,
  repository: Repository,
  name: string,
  changes: Changes & { base: string },
  message: string,
): Promise<string[]> {
  return withScratch(join(store.dir, 'scratch-'), async (scratch) => {
    const { git: user, sha256, settings } = repository;
    const ref = `refs/heads/${name}`;
    if (name.startsWith('-') || !(await user.line(['check-ref-format', '--normalize', ref], { allow: [1] }))) {
      throw new MeshError('usage', `"${name}" is not a valid branch name.`);
    }
    const gitDir = join(scratch, 'git');
    writeGitDir(gitDir, sha256, { config: configText({ ...FALLBACK_AUTHOR, ...settings }) });
    const converting = Git.own(gitDir).with({ GIT_OBJECT_DIRECTORY: join(store.dir, 'objects') });
    const empty = await store.git.line(['mktree']);
    const between = async (from: string, to: string) =>
      new Set((await store.differences(from, to)).map(({ path }) => path));
    const changed = await between(changes.from, changes.to);
    const quiet = new Set(await quietPaths(store, changes.base));
    const head = changes.start;
    let skipped: string[] = [];

    async function commit(
      parent: string | undefined,
      files: string,
      text: string,
      step: string,
      belongs: (path: string) => boolean = () => true,
    ): Promise<string | undefined> {
      const all = await store.differences(parent ?? empty, files);
      const links = new Set(all.flatMap(({ path, before }) => (before?.mode === '160000' ? path : [])));
      const inSubmodule = (path: string) => [...ancestorsOf(path), path].some((folder) => links.has(folder));
      const wanted = all.filter(
        ({ path }) =>
          belongs(path) && !inSubmodule(path) && !(quiet.has(path) && (files === changes.from || !changed.has(path))),
      );
      skipped = [...changed].filter(inSubmodule);
      const dir = join(scratch, step);
      await materialize(
        store.git,
        wanted.flatMap(({ path, after }): [string, Entry][] => (after ? [[path, after]] : [])),
        dir,
        `${dir}.raw`,
      );
      const git = converting.over(dir, `${dir}.index`);
      await git.run(['read-tree', parent ?? empty]);
      await git.run(['update-index', '-z', '--force-remove', '--stdin'], {
        input: nulList(wanted.flatMap(({ path, after }) => (after ? [] : path))),
      });
      await git.run(['update-index', '-z', '--add', '--replace', '--stdin'], {
        input: nulList(wanted.flatMap(({ path, after }) => (after ? path : []))),
      });
      const written = await git.line(['write-tree']);
      if ((await store.differences(parent ?? empty, written)).length === 0) return parent;
      return git.line(['commit-tree', written, ...(parent ? ['-p', parent] : [])], { input: raw(`${text}\n`) });
    }

    // What was uncommitted here gets a commit of its own, so that the last one is the agent's work alone.
    // In a file that the agent both changed and committed, that work is in its commits already.
    const committed = changes.head ? await between(head ?? empty, changes.head) : undefined;
    const isUsers = (path: string) => !(committed?.has(path) && changed.has(path));
    const start = await commit(
      changes.head ?? head,
      changes.from,
      'Uncommitted work that was sent with the task',
      'sent',
      isUsers,
    );
    const tip = await commit(start, changes.to, message, 'result');
    if (!tip) throw new MeshError('conflict', 'There is nothing to make a branch of.');

    const existing = await user.line(['rev-parse', '--verify', '-q', `${ref}^{tree}`], { allow: [1] });
    if (existing === (await store.git.line(['rev-parse', `${tip}^{tree}`]))) return skipped;
    if (existing) throw new MeshError('conflict', `The branch ${name} already exists. Choose another name.`);
    const { output, done } = store.pack([tip], head ? [head] : []);
    await Promise.all([store.unpack(output, false, user), done]);
    await user.run(['update-ref', ref, tip, '']);
    return skipped;
  });
}
