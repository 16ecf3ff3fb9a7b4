import { poll } from './async.ts';
import { listProcesses, type ProcessRow } from './process-table.ts';

const TERM_GRACE_MS = 1500;
const KILL_WAIT_MS = 3000;

/**
 * The processes that match `isRoot`, and all that they started. Agents run commands in groups and
 * sessions of their own, so a signal to one group misses them.
 */
export class ProcessTree {
  readonly #isRoot: (row: ProcessRow) => boolean;
  /** Remembered, because a process that is orphaned between two scans loses its link to the tree. */
  readonly #seen = new Map<number, string>();

  constructor(isRoot: (row: ProcessRow) => boolean) {
    this.#isRoot = isRoot;
  }

  scan(): number[] {
    const all = listProcesses();
    const own = all.find(({ pid }) => pid === process.pid)?.session;
    let rest = all.filter(({ session }) => session !== own);
    const pids = new Set<number>();
    const sessions = new Set<number>();
    let found = rest.filter((row) => this.#seen.get(row.pid) === row.started || this.#isRoot(row));
    while (found.length > 0) {
      for (const { pid, session, started } of found) {
        pids.add(pid);
        sessions.add(session);
        this.#seen.set(pid, started);
      }
      rest = rest.filter(({ pid }) => !pids.has(pid));
      found = rest.filter(({ parent, session }) => pids.has(parent) || sessions.has(session));
    }
    return [...pids];
  }

  async stop(): Promise<void> {
    if (this.#signal('SIGTERM') || (await poll(TERM_GRACE_MS, () => this.scan().length === 0))) return;
    await poll(KILL_WAIT_MS, () => this.#signal('SIGKILL'));
  }

  /** Returns whether nothing was left to signal. */
  #signal(signal: NodeJS.Signals): boolean {
    const pids = this.scan();
    for (const pid of pids) {
      try {
        process.kill(pid, signal);
      } catch {
        // It exited since the scan.
      }
    }
    return pids.length === 0;
  }
}
