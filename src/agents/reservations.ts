import type { Release, Slots } from './slots.ts';

const HOLD_MS = 2000;

/**
 * Slots held for callers whose pool tasks wait on their own machines. Each caller stands in the
 * agent's queue once, so callers take turns, and none has to race for a slot that comes free.
 */
export class Reservations {
  /** How many of those in the agent's queue are callers, and not tasks. */
  waiting = 0;
  readonly #slots: Slots;
  readonly #held = new Map<string, { release: Release; timer: NodeJS.Timeout }>();

  constructor(slots: Slots) {
    this.#slots = slots;
  }

  /** Resolves once a slot is held for `caller`, who has a moment to `claim` it. */
  async reserve(caller: string, signal: AbortSignal): Promise<void> {
    this.waiting += 1;
    const release = await this.#slots.take(signal).finally(() => {
      this.waiting -= 1;
    });
    this.decline(caller);
    this.#held.set(caller, { release, timer: setTimeout(() => this.decline(caller), HOLD_MS) });
  }

  claim(caller: string): Release | undefined {
    const held = this.#held.get(caller);
    clearTimeout(held?.timer);
    this.#held.delete(caller);
    return held?.release;
  }

  decline(caller: string): void {
    this.claim(caller)?.();
  }

  get held(): number {
    return this.#held.size;
  }
}
