import * as z from 'zod';

export const Oid = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
export const Digest = z.string().regex(/^[0-9a-f]{16}$/);

// HFS+ ignores some invisible characters in names, and NTFS has short names and drops trailing dots.
const GIT_FOLDER = /^(\.git|git~1)[. ]*([:\\].*)?$/i;

/** Whether a relative path stays inside its directory and out of `.git`, on any file system. */
export const isSafePath = (path: string): boolean =>
  !path.includes('\0') &&
  path
    .split(process.platform === 'win32' ? /[\\/:]/ : '/')
    .every((part) => !['', '.', '..'].includes(part) && !GIT_FOLDER.test(part.replace(/\p{Cf}/gu, '')));

export const InnerPath = z.string().max(4096).refine(isSafePath, 'Not a path inside the repository');

/** The few of the caller's git settings that decide what `git diff` and `git commit` do in a checkout. */
export const CARRIED_SETTINGS = ['core.autocrlf', 'core.eol', 'core.filemode', 'user.name', 'user.email'] as const;

/** Stricter than git, since the name becomes a file. */
export const Branch = z
  .string()
  .max(200)
  .regex(/^(?!.*(\.\.|\.lock(\/|$)|\.$))[\p{L}\p{N}_][\p{L}\p{N}_.+#=-]*(\/[\p{L}\p{N}_][\p{L}\p{N}_.+#=-]*)*$/u);

/**
 * A working tree at one moment. `commit` holds the files byte for byte; its parent holds the index,
 * and that one's parent is `head`.
 */
export const Tree = z.object({
  /** The caller's store of objects. */
  store: Digest,
  /** Names the running node's cache. It changes when a shallow clone's history does. */
  project: Digest,
  name: InnerPath.max(100).regex(/^[^/]+$/),
  commit: Oid,
  head: Oid.optional(),
  branch: Branch.optional(),
  subdir: InnerPath.optional(),
  shallow: z.array(Oid).max(10_000),
  settings: z.partialRecord(
    z.enum(CARRIED_SETTINGS),
    z
      .string()
      .max(200)
      .regex(/^\P{Cc}*$/u),
  ),
  files: z.int(),
  /** The index commit's message lists paths that differ from the index without being changes. */
  quiet: z.boolean().optional(),
  setup: z.object({ command: z.string().max(10_000), approved: z.boolean() }).optional(),
  /** Files that travel beside the snapshot, and are in no store. */
  include: z.array(InnerPath).max(100).optional(),
  /** For a follow-up that brings newer edits. `applied` is the earlier result that these files already hold. */
  sync: z.object({ applied: Oid.optional() }).optional(),
});
export type Tree = z.infer<typeof Tree>;

export const Changes = z.object({
  /** Holds the files after the turn. */
  commit: Oid,
  /** The snapshot that it grew from. None for an empty directory. */
  base: Oid.optional(),
  /** The caller's last commit. */
  start: Oid.optional(),
  /** The git trees before and after. */
  from: Oid,
  to: Oid,
  /** The agent's last commit, if it made any. */
  head: Oid.optional(),
  files: z.int(),
  added: z.int(),
  deleted: z.int(),
  paths: z
    .array(z.object({ path: z.string(), added: z.int().optional(), deleted: z.int().optional() }))
    .max(100)
    .describe('The first 100. Binary files have no counts'),
});
export type Changes = z.infer<typeof Changes>;

export const Check = z.object({
  command: z.string(),
  passed: z.boolean(),
  forbidden: z.boolean().optional().describe("It did not run, because of the node's cap"),
  ms: z.number(),
  output: z.string().describe('Its last lines'),
});
export type Check = z.infer<typeof Check>;
