import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Place } from '../agents/session.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { hide, unhide } from '../workspace/hiding.ts';
import { isEmptyDirectory, record } from '../workspace/recording.ts';
import type { Changes, Tree } from '../workspace/tree.ts';
import { CheckoutSite } from './checkout-site.ts';
import type { Turn } from './task.ts';
import type { TurnContext } from './turn-run.ts';

/** The directory that a turn runs in, from before its start to after its end. */
export interface Site {
  /** Set if the turn must wait for its directory. It does so before it takes a slot. */
  readonly wait?: (signal: AbortSignal) => Promise<void>;
  /** Known once entered: the set-up command, if it is due. */
  readonly setup?: Tree['setup'];
  enter(signal: AbortSignal): Promise<Place>;
  /** Moves files out of the agent's sight until `record`, and returns their names. Absent where files are not ours to move. */
  hide?(paths: string[]): Promise<string[]>;
  /** What has changed since the task's tree was sent. */
  record(): Promise<Changes | undefined>;
  /** `soiled` says that the files were changed after they were recorded. */
  leave(soiled: boolean): void;
}

function emptySite({ directories }: TurnContext, id: string): Site {
  const root = directories.plain(id);
  return {
    async enter() {
      try {
        mkdirSync(root, { recursive: true, mode: 0o700 });
      } catch (cause) {
        throw new MeshError('workspace', `Cannot make the task's directory: ${messageOf(cause)}`, { cause });
      }
      return { root, cwd: root };
    },
    hide: async (paths) => hide(root, paths),
    async record() {
      unhide(root);
      const store = directories.plainStore(id);
      if (isEmptyDirectory(root) && !store.exists) return undefined;
      mkdirSync(root, { recursive: true, mode: 0o700 });
      return record({
        store: store.create(false),
        root,
        index: join(store.dir, 'index'),
        maxBytes: directories.maxBytes,
      });
    },
    leave() {},
  };
}

function sharedSite({ directories }: TurnContext, name: string): Site {
  return {
    enter: async () => ({ root: directories.shared(name), cwd: directories.shared(name) }),
    record: async () => undefined,
    leave() {},
  };
}

/** A task's first turn decides where all of its turns run. */
export function siteFor(context: TurnContext, id: string, turn: Turn): Site {
  const { task, notes } = context.journal.get(id);
  const tree = turn.tree ?? notes.site?.tree;
  if (task.dir !== undefined) return sharedSite(context, task.dir);
  return tree ? new CheckoutSite(context, id, turn, tree) : emptySite(context, id);
}
