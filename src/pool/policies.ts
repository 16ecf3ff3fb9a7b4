import type { Candidate } from './eligibility.ts';
import type { PolicyName } from './route.ts';

/** How long `best-fit` waits for a busy agent that fits at least `MUCH_BETTER` times as well. */
export const PATIENCE_MS = 5000;
const MUCH_BETTER = 2;
/** Matches within this share of the best count as equal, and success rates within this of the best. */
const NEAR_MATCH = 0.9;
const NEAR_SUCCESS = 0.15;

export interface Circumstances {
  /** How well the prompt fits an agent. Zero for not at all. */
  match(candidate: Candidate): number;
  /** When round-robin last chose an agent, as a count. Zero for never. */
  lastTurn(candidate: Candidate): number;
  waitedMs: number;
  random(): number;
}

/** Picks one of the eligible that is free, or none if the task should wait. */
export type Policy = (eligible: Candidate[], circumstances: Circumstances) => Candidate | undefined;

export const loadOf = ({ tasks, agent }: Candidate): number => tasks / agent.slots;

const freeOf = (eligible: Candidate[]) => eligible.filter(({ free }) => free);
const anyOf = (candidates: Candidate[], random: () => number) => candidates[Math.floor(random() * candidates.length)];

function highest(candidates: Candidate[], score: (candidate: Candidate) => number): number {
  return candidates.reduce((best, candidate) => Math.max(best, score(candidate)), Number.NEGATIVE_INFINITY);
}

function leastLoaded(candidates: Candidate[], random: () => number): Candidate | undefined {
  const least = -highest(candidates, (candidate) => -loadOf(candidate));
  return anyOf(
    candidates.filter((candidate) => loadOf(candidate) === least),
    random,
  );
}

export const policies: Record<PolicyName, Policy> = {
  'best-fit'(eligible, { match, waitedMs, random }) {
    const free = freeOf(eligible);
    if (free.length === 0) return undefined;
    const [best, bestFree] = [highest(eligible, match), highest(free, match)];
    if (waitedMs < PATIENCE_MS && best > 0 && best >= bestFree * MUCH_BETTER) return undefined;
    const fitting = free.filter((candidate) => match(candidate) >= bestFree * NEAR_MATCH);
    const surest = highest(fitting, ({ agent }) => agent.successRate);
    return leastLoaded(
      fitting.filter(({ agent }) => agent.successRate >= surest - NEAR_SUCCESS),
      random,
    );
  },

  // Whoever has gone longest without a turn. Unlike a position in a list, that survives peers coming and going.
  'round-robin'(eligible, { lastTurn }) {
    const isBefore = (a: Candidate, b: Candidate) =>
      lastTurn(a) < lastTurn(b) || (lastTurn(a) === lastTurn(b) && a.key < b.key);
    return freeOf(eligible).reduce<Candidate | undefined>(
      (next, one) => (next && isBefore(next, one) ? next : one),
      undefined,
    );
  },

  random: (eligible, { random }) => anyOf(freeOf(eligible), random),

  'lowest-load': (eligible, { random }) => leastLoaded(freeOf(eligible), random),
};
