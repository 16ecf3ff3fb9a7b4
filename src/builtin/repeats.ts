export const WARN_AT = 3;
export const STOP_AT = 5;

/** Counts identical calls since the last one that was new. So A B A B is caught, and edit, test, edit, test is not. */
export class Repeats {
  readonly #seen = new Set<string>();
  readonly #counts = new Map<string, number>();

  /** Takes one step's calls, and returns how often each has now been made with nothing new between. */
  count(calls: string[]): Map<string, number> {
    if (calls.some((call) => !this.#seen.has(call))) this.#counts.clear();
    for (const call of new Set(calls)) {
      this.#seen.add(call);
      this.#counts.set(call, (this.#counts.get(call) ?? 0) + 1);
    }
    return this.#counts;
  }
}
