import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Set on every process that the node starts. Descendants inherit it even after they are orphaned. */
export const OWNER_VARIABLE = 'ACPMESH_OWNER';

export interface ProcessRow {
  pid: number;
  parent: number;
  /** The session on Linux. Elsewhere `ps` gives only the process group. */
  session: number;
  /** Tells a process from a later one with the same id. */
  started: string;
  owner(): string | undefined;
}

const OWNER = new RegExp(`(?:^|[\\0 ])${OWNER_VARIABLE}=([\\w.-]+)`);

function readProc(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'latin1');
  } catch {
    return ''; // It has exited, or it is another user's.
  }
}

// Slim container images have no `ps`, which is what the process-listing libraries run.
function fromProc(): ProcessRow[] {
  return readdirSync('/proc').flatMap((pid) => {
    const stat = /^\d+$/.test(pid) ? readProc(pid, 'stat') : '';
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (stat === '' || fields[0] === 'Z' || fields[3] === '0') return [];
    return {
      pid: Number(pid),
      parent: Number(fields[1]),
      session: Number(fields[3]),
      started: fields[19] ?? '',
      owner: () => OWNER.exec(readProc(pid, 'environ'))?.[1],
    };
  });
}

function fromPs(): ProcessRow[] {
  const args = ['-xEww', '-o', 'pid=,ppid=,pgid=,state=,lstart=,command='];
  const listing = execFileSync('/bin/ps', args, { encoding: 'latin1', maxBuffer: 1 << 28 });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(.{24})(.*)$/gm)].map((row) => ({
    pid: Number(row[1]),
    parent: Number(row[2]),
    session: Number(row[3]),
    started: row[4] ?? '',
    owner: () => OWNER.exec(row[5] ?? '')?.[1],
  }));
}

/** The live processes. Empty on Windows, where only a direct child can be stopped. */
export function listProcesses(): ProcessRow[] {
  if (process.platform === 'win32') return [];
  return process.platform === 'linux' ? fromProc() : fromPs();
}

/** A process that has exited but has not been reaped, as happens in containers, is not alive. */
export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  // Its other threads may still hold its files.
  return !/\) Z /.test(readProc(String(pid), 'stat')) || !/^Threads:\s+1$/m.test(readProc(String(pid), 'status'));
}
