import { type Database, Stored } from '../base/database.ts';
import { MeshError } from '../base/errors.ts';
import { type Candidate, exclusionOf, isNamedBy, targetOf } from './eligibility.ts';
import { type Match, Matcher } from './matcher.ts';
import { loadOf, policies } from './policies.ts';
import type { Route, Verdict } from './route.ts';

const SAVE_DELAY_MS = 50;

/** Applies a route's policy, and keeps the little that policies need between decisions. */
export class Chooser {
  readonly #matcher = new Matcher();
  readonly #rotation: Stored<{ count: number; turns: Record<string, number> }>;
  #saving?: NodeJS.Timeout;

  constructor(db: Database) {
    this.#rotation = new Stored(db, 'round-robin', { count: 0, turns: {} });
  }

  choose(
    route: Route,
    prompt: string,
    all: Candidate[],
    eligible: Candidate[],
    waitedMs: number,
  ): Candidate | undefined {
    const rotation = this.#rotation.value;
    let match: Match | undefined;
    const chosen = policies[route.policy](eligible, {
      match: (candidate) => {
        match ??= this.#matcher.match(prompt, all);
        return match(candidate);
      },
      lastTurn: ({ key }) => rotation.turns[key] ?? 0,
      waitedMs,
      random: Math.random,
    });
    if (chosen && route.policy === 'round-robin') {
      rotation.turns[chosen.key] = ++rotation.count;
      this.#saving ??= setTimeout(() => this.#save(), SAVE_DELAY_MS);
    }
    return chosen;
  }

  /** Every candidate, the likeliest first. */
  explain(route: Route, prompt: string, all: Candidate[]): Verdict[] {
    const match = route.policy === 'best-fit' ? this.#matcher.match(prompt, all) : undefined;
    const verdicts = all.map((candidate): Verdict => {
      const [target, excluded] = [targetOf(candidate), exclusionOf(candidate, route)?.reason];
      if (excluded) return { target, excluded };
      const { free, agent } = candidate;
      return { target, match: match?.(candidate), successRate: agent.successRate, load: loadOf(candidate), free };
    });
    const rank = ({ excluded, match: score = 0 }: Verdict) => (excluded ? -1 : score);
    return verdicts.sort((a, b) => rank(b) - rank(a) || (a.load ?? 0) - (b.load ?? 0));
  }

  #save(): void {
    this.#saving = undefined;
    try {
      this.#rotation.set(this.#rotation.value);
    } catch {
      // The journal reports a full disk, and the rotation goes on in memory.
    }
  }
}

const REASONS_SHOWN = 20;

export function noneEligible(route: Route, all: Candidate[]): MeshError {
  if (all.length === 0)
    return new MeshError('unavailable', 'The mesh has no agents. Run "acpmesh status" to see how to add one.');
  const reasons = all.map(
    (candidate) => `  ${targetOf(candidate)}: ${exclusionOf(candidate, route)?.reason ?? 'already tried'}`,
  );
  const unknown = route.targets?.filter((target) => !all.some((candidate) => isNamedBy(candidate, target))) ?? [];
  if (unknown.length > 0)
    reasons.unshift(
      `  The pool names no known agent with: ${unknown.join(', ')}. Compare config.yaml with "acpmesh agents".`,
    );
  const more = reasons.length > REASONS_SHOWN ? [`  and ${reasons.length - REASONS_SHOWN} more`] : [];
  return new MeshError(
    'unavailable',
    ['No agent can take this task:', ...reasons.slice(0, REASONS_SHOWN), ...more].join('\n'),
  );
}
