interface Limit {
  deadline: number;
  expire(): void;
}

/** Named time limits that all stand still while a person is being waited for. */
export class Clock<Name extends string> {
  readonly #limits = new Map<Name, Limit>();
  #timer?: NodeJS.Timeout;
  #wakesAt = Number.POSITIVE_INFINITY;
  #pausedAt?: number;

  /** Starts a limit, or starts it again. */
  set(name: Name, seconds: number, expire: () => void): void {
    const deadline = (this.#pausedAt ?? performance.now()) + seconds * 1000;
    this.#limits.set(name, { deadline, expire });
    if (deadline < this.#wakesAt) this.#arm();
  }

  /** Starts a running limit again. Cheap enough to call for every message. */
  extend(name: Name, seconds: number): void {
    const limit = this.#limits.get(name);
    if (limit) limit.deadline = (this.#pausedAt ?? performance.now()) + seconds * 1000;
  }

  clear(name: Name): void {
    this.#limits.delete(name);
  }

  pause(): void {
    this.#pausedAt ??= performance.now();
    this.#arm();
  }

  resume(): void {
    const paused = performance.now() - (this.#pausedAt ?? performance.now());
    for (const limit of this.#limits.values()) limit.deadline += paused;
    this.#pausedAt = undefined;
    this.#arm();
  }

  stop(): void {
    this.#limits.clear();
    this.#arm();
  }

  #arm(): void {
    clearTimeout(this.#timer);
    this.#wakesAt = Number.POSITIVE_INFINITY;
    if (this.#pausedAt !== undefined || this.#limits.size === 0) return;
    for (const { deadline } of this.#limits.values()) this.#wakesAt = Math.min(this.#wakesAt, deadline);
    // Whole milliseconds, because Node keeps one list of timers for each distinct delay.
    this.#timer = setTimeout(() => this.#check(), Math.ceil(this.#wakesAt - performance.now()));
  }

  #check(): void {
    for (const [name, { deadline, expire }] of this.#limits) {
      if (deadline > performance.now()) continue;
      this.#limits.delete(name);
      expire();
    }
    this.#arm();
  }
}
