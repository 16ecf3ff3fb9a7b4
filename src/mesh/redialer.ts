const FIRST_DELAY_MS = 200;
const BRIEF_OUTAGE_DELAY_MS = 2000;
const MAX_DELAY_MS = 30_000;

interface Outage {
  since: number;
  failures: number;
  timer?: NodeJS.Timeout;
  dialling?: boolean;
  hurried?: boolean;
}

/** Quick while an outage is young, and slow for a node that has been away long: it dials in when it returns. */
export function redialDelay(failures: number, outageMs: number, random: number): number {
  const brief = Math.min(FIRST_DELAY_MS * 2 ** failures, BRIEF_OUTAGE_DELAY_MS);
  return Math.min(Math.max(brief, outageMs / 20), MAX_DELAY_MS) * (0.5 + random / 2);
}

/** Calls `dial` for each wanted key, one call at a time and with backoff, until it is no longer wanted. */
export class Redialer {
  readonly #dial: (key: string) => Promise<void>;
  readonly #outages = new Map<string, Outage>();

  constructor(dial: (key: string) => Promise<void>) {
    this.#dial = dial;
  }

  /** Starts trying after `delay`. For a key that is already wanted, this restarts the backoff. */
  want(key: string, delay = 0): void {
    const outage = this.#outages.get(key) ?? { since: 0, failures: 0 };
    this.#outages.set(key, Object.assign(outage, { since: Date.now(), failures: 0, hurried: outage.dialling }));
    if (!outage.dialling) this.#schedule(key, outage, delay);
  }

  wants(key: string): boolean {
    return this.#outages.has(key);
  }

  drop(key: string): void {
    clearTimeout(this.#outages.get(key)?.timer);
    this.#outages.delete(key);
  }

  /** The network has changed, so attempts that are under way may hang. Begin all again. */
  restart(): void {
    for (const key of [...this.#outages.keys()]) {
      this.drop(key);
      this.want(key);
    }
  }

  stop(): void {
    for (const key of this.#outages.keys()) this.drop(key);
  }

  #schedule(key: string, outage: Outage, delay: number): void {
    clearTimeout(outage.timer);
    outage.timer = setTimeout(async () => {
      Object.assign(outage, { dialling: true, hurried: false });
      await this.#dial(key);
      outage.dialling = false;
      if (this.#outages.get(key) !== outage) return;
      const next = redialDelay(outage.failures++, Date.now() - outage.since, Math.random());
      this.#schedule(key, outage, outage.hurried ? 0 : next);
    }, delay);
  }
}
