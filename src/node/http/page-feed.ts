import { EventEmitter, once } from 'node:events';
import { within } from '../../base/async.ts';
import type { Mesh } from '../../mesh/mesh.ts';
import type { Journal } from '../../tasks/journal.ts';

export const LOAD_STEP_MS = 15_000;
const LOAD_STEPS = 60;

/** What the web page needs beyond the other operations: word of each change, and the load before it was opened. */
export class PageFeed {
  readonly #mesh: Mesh;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Oldest first. Each holds the most turns that ran at once on each node that was online. */
  readonly #steps: Map<string, number>[] = [new Map()];
  #revision = 0;

  constructor(mesh: Mesh, journal: Journal) {
    this.#mesh = mesh;
    mesh.on('changed', () => {
      this.#sample();
      this.#advance();
    });
    journal.on('stored', (_, events) => events.some(({ type }) => type !== 'update') && this.#advance());
    setInterval(() => {
      if (this.#steps.push(new Map()) > LOAD_STEPS) this.#steps.shift();
      this.#sample();
    }, LOAD_STEP_MS).unref();
  }

  /** The revision, once it is other than `known`, or after `ms`. */
  async revision(known: number | undefined, ms: number): Promise<number> {
    if (known === this.#revision) {
      const done = new AbortController();
      await within(ms, once(this.#changes, 'change', done));
      done.abort();
    }
    return this.#revision;
  }

  load(): Record<string, (number | null)[]> {
    const history = (id: string) =>
      Array.from({ length: LOAD_STEPS }, (_, i) => this.#steps.at(i - LOAD_STEPS)?.get(id) ?? null);
    return Object.fromEntries(this.#sample().map((id) => [id, history(id)]));
  }

  #sample(): string[] {
    const step = this.#steps.at(-1);
    return this.#mesh.nodes().map(({ id, online, agents }) => {
      const running = agents.reduce((sum, agent) => sum + agent.running, 0);
      if (online) step?.set(id, Math.max(running, step.get(id) ?? 0));
      return id;
    });
  }

  #advance(): void {
    this.#revision += 1;
    this.#changes.emit('change');
  }
}
