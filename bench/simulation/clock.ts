import { mock } from 'node:test';
import { setImmediate as yieldToLoop } from 'node:timers/promises';

export const STEP_MS = 10;

/** Time that passes only when told to, for the product's timers and `Date` as well as the simulation's own events. */
export class Clock {
  readonly #due = new Map<number, (() => void)[]>();
  readonly #random = Math.random;

  /** `random` stands in for `Math.random` until `stop`. */
  constructor(random: () => number) {
    mock.timers.enable({ apis: ['setTimeout', 'setInterval', 'Date'], now: 0 });
    Math.random = random;
  }

  /** Events that are due in the same step happen in the order in which they were set. */
  after(ms: number, event: () => void): void {
    const at = Date.now() + Math.max(1, Math.ceil(ms / STEP_MS)) * STEP_MS;
    const events = this.#due.get(at) ?? [];
    this.#due.set(at, events);
    events.push(event);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  async step(): Promise<void> {
    mock.timers.tick(STEP_MS);
    for (const event of this.#due.get(Date.now()) ?? []) event();
    this.#due.delete(Date.now());
    await yieldToLoop();
  }

  stop(): void {
    mock.timers.reset();
    Math.random = this.#random;
  }
}
