import { readFileSync } from 'node:fs';

/** The resident memory of these processes together, in MiB. */
export function residentMb(...pids: (number | undefined)[]): number {
  const kibibytes = pids.map((pid) => {
    try {
      return Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0);
    } catch {
      return 0; // It has just exited.
    }
  });
  return kibibytes.reduce((sum, one) => sum + one, 0) / 1024;
}
