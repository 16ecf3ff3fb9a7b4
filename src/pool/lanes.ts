import type { Route } from './route.ts';

export interface Waiting {
  id: string;
  since: number;
  deadline: number;
  prompt: string;
  /** Its caller has been told that it is waiting. */
  announced?: boolean;
}

/** Tasks that the same agents could take, oldest first. */
export interface Lane {
  route: Route;
  refusedBy: string[];
  waiting: Waiting[];
}

/** The waiting tasks, grouped so that a long queue costs one look at its head while its agents are full. */
export class Lanes {
  readonly #lanes = new Map<string, Lane>();
  readonly #laneOf = new Map<string, string>();

  get size(): number {
    return this.#laneOf.size;
  }

  has(id: string): boolean {
    return this.#laneOf.has(id);
  }

  all(): Iterable<Lane> {
    return this.#lanes.values();
  }

  /** A task that comes back after a refusal gets its old place. */
  add(route: Route, refusedBy: string[], task: Waiting): void {
    const key = JSON.stringify([route, refusedBy]);
    const lane = this.#lanes.get(key) ?? { route, refusedBy, waiting: [] };
    lane.waiting.splice(lane.waiting.findLastIndex(({ since }) => since <= task.since) + 1, 0, task);
    this.#lanes.set(key, lane);
    this.#laneOf.set(task.id, key);
  }

  delete(id: string): void {
    const key = this.#laneOf.get(id) ?? '';
    const waiting = this.#lanes.get(key)?.waiting;
    waiting?.splice(
      waiting.findIndex((task) => task.id === id),
      1,
    );
    if (waiting?.length === 0) this.#lanes.delete(key);
    this.#laneOf.delete(id);
  }

  /** Each task once, for as long as its lane is `open`. The task that was just yielded may be deleted. */
  *oldestFirst(open: (lane: Lane) => boolean): Generator<[Lane, Waiting]> {
    const passed = new Map([...this.#lanes.values()].map((lane) => [lane, 0]));
    for (;;) {
      let oldest: [Lane, Waiting, number] | undefined;
      for (const [lane, position] of passed) {
        const task = lane.waiting[position];
        if (!task || !open(lane)) passed.delete(lane);
        else if (!oldest || task.since < oldest[1].since) oldest = [lane, task, position];
      }
      if (!oldest) return;
      const [lane, task, position] = oldest;
      yield [lane, task];
      if (lane.waiting[position] === task) passed.set(lane, position + 1);
    }
  }
}
