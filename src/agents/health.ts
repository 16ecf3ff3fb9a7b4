import type { AccountTrouble } from './trouble.ts';

/** Why an agent cannot take work. A task that merely failed is none of these. */
export type Trouble = AccountTrouble | { kind: 'failing' };

export type Health =
  | { state: 'healthy' }
  | {
      state: Trouble['kind'];
      reason: string;
      /** When one trial task may be let in. */
      retryAt: number;
      failures: number;
      since: number;
    };

export const HEALTHY: Health = { state: 'healthy' };

const FIRST_COOLDOWN_MS = { failing: 5000, 'logged-out': 30_000, 'rate-limited': 30_000 };
const MAX_COOLDOWN_MS = 10 * 60_000;
const MAX_RESET_MS = 8 * 24 * 3_600_000;

/** Cools an agent down until the time that it named, or else for twice as long as the last time. */
export function afterTrouble(health: Health, trouble: Trouble, reason: string, now: number, random: number): Health {
  // Tasks that were already running report the same outage, which is no reason to wait longer.
  const cooling = health.state === trouble.kind && now < health.retryAt;
  const failures = health.state === 'healthy' ? 1 : health.failures + (cooling ? 0 : 1);
  const backoff = Math.min(FIRST_COOLDOWN_MS[trouble.kind] * 2 ** (failures - 1), MAX_COOLDOWN_MS);
  const resetsAt = trouble.kind === 'rate-limited' ? (trouble.resetsAt ?? 0) : 0;
  const estimate = cooling ? health.retryAt : now + backoff * (0.75 + random / 2);
  const retryAt = Math.round(resetsAt > now ? Math.min(resetsAt, now + MAX_RESET_MS) : estimate);
  return { state: trouble.kind, reason, retryAt, failures, since: now };
}

/** A turn that got through proves the agent well, unless it began before the quota ran out. */
export const afterWork = (health: Health, began: number): Health =>
  health.state === 'rate-limited' && health.since >= began ? health : HEALTHY;

/** Whether routed work may start. After a cool-down only one task is let in, as a trial. */
export const admitsWork = (health: Health, running: number, now: number): boolean =>
  health.state === 'healthy' || (now >= health.retryAt && running === 0);
