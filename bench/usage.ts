// What a process has used, as Linux counts it.
import { readdirSync, readFileSync } from 'node:fs';

export const residentMiB = (pid: number): number =>
  Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;

/** The time that all of its threads have spent on a core. */
export const cpuMs = (pid: number): number =>
  readdirSync(`/proc/${pid}/task`)
    .map((thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10) / 1e6)
    .reduce((sum, ms) => sum + ms);

/** What the test host that it runs on has sent, headers included. */
export const sentBytes = (pid: number): number =>
  Number(/eth0:(?:\s*\d+){8}\s+(\d+)/.exec(readFileSync(`/proc/${pid}/net/dev`, 'utf8'))?.[1]);

/** The established TCP connections of the test host that it runs on. */
export const connections = (pid: number): number =>
  readFileSync(`/proc/${pid}/net/tcp`, 'utf8').match(/^ *\d+: \S+ \S+ 01 /gm)?.length ?? 0;
