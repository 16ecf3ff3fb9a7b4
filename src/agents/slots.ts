import PQueue from 'p-queue';

export type Release = () => void;

/** An agent's places to run, handed out first come, first served. */
export class Slots {
  readonly #queue: PQueue;

  constructor(count: number, changed: () => void) {
    this.#queue = new PQueue({ concurrency: count }).on('add', changed).on('next', changed);
  }

  get running(): number {
    return this.#queue.pending;
  }

  get waiting(): number {
    return this.#queue.size;
  }

  get free(): boolean {
    return this.running < this.#queue.concurrency && this.waiting === 0;
  }

  resize(count: number): void {
    this.#queue.concurrency = count;
  }

  /** Takes a slot if one is free and nobody is waiting. */
  takeNow(): Release | undefined {
    if (!this.free) return undefined;
    const { promise, resolve } = Promise.withResolvers<void>();
    void this.#queue.add(() => promise);
    return resolve;
  }

  /** The signal only ends the wait: a slot that was granted is held until it is released. */
  take(signal: AbortSignal): Promise<Release> {
    return new Promise((granted, reject) => {
      signal.throwIfAborted();
      const waiting = new AbortController();
      const leave = () => waiting.abort(signal.reason);
      signal.addEventListener('abort', leave);
      const hold = () => {
        signal.removeEventListener('abort', leave);
        return new Promise<void>(granted);
      };
      this.#queue.add(hold, { signal: waiting.signal }).catch(reject);
    });
  }
}
