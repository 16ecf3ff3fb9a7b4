import PQueue from 'p-queue';

export type Release = () => void;

/** The signal only ends the wait: a place that was granted is held until it is released. */
function enter(queue: PQueue, signal: AbortSignal): Promise<Release> {
  return new Promise((granted, reject) => {
    signal.throwIfAborted();
    const waiting = new AbortController();
    const leave = () => waiting.abort(signal.reason);
    signal.addEventListener('abort', leave);
    const hold = () => {
      signal.removeEventListener('abort', leave);
      return new Promise<void>(granted);
    };
    queue.add(hold, { signal: waiting.signal }).catch(reject);
  });
}

/** An agent's places to run, handed out first come, first served. */
export class Slots {
  readonly #queue: PQueue;
  readonly #lent = new PQueue({ autoStart: false });
  #loans = 0;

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

  take(signal: AbortSignal): Promise<Release> {
    return enter(this.#queue, signal);
  }

  /**
   * A turn that waits for what it delegated lends its slot to delegated work, anyone's. So no slot that such work
   * needs is held by a turn that is itself waiting, and agents that delegate to each other cannot deadlock.
   */
  lend(): Release {
    this.#setLoans(this.#loans + 1);
    return () => this.#setLoans(this.#loans - 1);
  }

  /** For delegated work: a slot of its own or a lent one, whichever comes first. */
  async takeOrBorrow(signal: AbortSignal): Promise<Release> {
    const served = new AbortController();
    const either = AbortSignal.any([signal, served.signal]);
    const waits = [this.#queue, this.#lent].map((queue) => enter(queue, either));
    const first = await Promise.race(waits).finally(() => served.abort());
    void Promise.allSettled(waits).then((all) => {
      for (const one of all) if (one.status === 'fulfilled' && one.value !== first) one.value();
    });
    return first;
  }

  #setLoans(loans: number): void {
    this.#loans = loans;
    if (loans === 0) this.#lent.pause();
    else Object.assign(this.#lent, { concurrency: loans }).start();
  }
}
