// The product's dispatcher, journal and admission, joined by a network that only delays.
import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { AgentConfig } from '../../src/agents/agent-config.ts';
import { HostedAgent } from '../../src/agents/hosted-agent.ts';
import type { AgentRegistry } from '../../src/agents/registry.ts';
import { ignore } from '../../src/base/async.ts';
import { openDatabase } from '../../src/base/database.ts';
import { type Problem, problemOf } from '../../src/base/errors.ts';
import type { NodeView } from '../../src/mesh/nodes.ts';
import { turnOf } from '../../src/node/turn-options.ts';
import { Dispatcher } from '../../src/pool/dispatcher.ts';
import type { Dispatch } from '../../src/pool/retrying.ts';
import type { Route } from '../../src/pool/route.ts';
import { Journal } from '../../src/tasks/journal.ts';
import { newRecord } from '../../src/tasks/record.ts';
import type { Ending, Placement } from '../../src/tasks/task.ts';
import { TaskStore } from '../../src/tasks/task-store.ts';
import type { Tasks } from '../../src/tasks/tasks.ts';
import { onStop, scratch } from '../../tests/support/nodes.ts';
import type { Clock } from './clock.ts';

const LATENCY_MS = 10;
const PUBLISH_MS = 50;

export interface Job {
  id: string;
  arrival: number;
  duration: number;
  /** When, and where, it really ran. */
  runs: { at: number; worker: string }[];
}

export interface World {
  clock: Clock;
  /** How much later than other messages a load report arrives. */
  staleMs: number;
  workers: Map<string, Worker>;
  callers: Caller[];
  counts: { ended: number; refusals: number; reservations: number };
}

export class Worker {
  readonly name: string;
  readonly agent: HostedAgent;
  #publishing = false;

  constructor(name: string, slots: number, { clock, callers, staleMs }: World) {
    const publish = () => {
      this.#publishing = false;
      const view = this.view();
      clock.after(LATENCY_MS + staleMs, () => callers.forEach((caller) => void caller.hear(view)));
    };
    this.name = name;
    this.agent = new HostedAgent('a', AgentConfig.parse({ command: [process.execPath], slots }), {
      owner: name,
      home: '',
      log: { info: ignore, warn: ignore, error: ignore },
      settings: { name, tags: [], workDir: '', keepDays: 1, secrets: [] },
      draining: { value: false },
      changed: () => {
        if (!this.#publishing) clock.after(PUBLISH_MS, publish);
        this.#publishing = true;
      },
    });
  }

  view(): NodeView {
    const { name } = this;
    return { id: name, name, version: '1', agents: [this.agent.card()], self: false, online: true, enabled: true };
  }
}

export class Caller {
  readonly #name: string;
  readonly #world: World;
  readonly #views: Map<string, NodeView>;
  readonly #jobs = new Map<string, Job>();
  readonly #events = new EventEmitter();
  readonly #journal: Journal;
  readonly #dispatcher: Dispatcher;

  constructor(name: string, world: World) {
    const db = openDatabase(join(scratch(), 'db'));
    onStop(() => db.close());
    this.#name = name;
    this.#world = world;
    this.#views = new Map([...world.workers].map(([id, worker]) => [id, worker.view()]));
    this.#journal = new Journal(new TaskStore(db));
    const mesh = Object.assign(this.#events, {
      membership: { role: 'member' },
      nodes: () => [...this.#views.values()],
      isSelf: () => false,
      link: (id: string) => ({ rpc: { call: this.#call.bind(this, id) } }),
    });
    const tasks = {
      mesh,
      journal: this.#journal,
      open: () => [],
      place: (id: string, on: Placement) => void this.#place(id, on),
      unplace: async (id: string, error: Problem) => this.#journal.append(id, { type: 'moved', error }),
    };
    // These are the only parts that a dispatcher with no agents of its own uses.
    this.#dispatcher = new Dispatcher(tasks as unknown as Tasks, {} as AgentRegistry, db);
  }

  start(job: Job, route: Route): void {
    const { id } = job;
    const plan: Dispatch = { route, retries: 0, refusedBy: [] };
    const turn = turnOf({ turn: 'first', prompt: 'Work', ask: false });
    this.#jobs.set(id, job);
    this.#journal.create(
      newRecord({ id, kind: 'task', title: '', caller: this.#name, callerId: this.#name }, { plan }),
    );
    this.#journal.append(id, { type: 'prompt', turn, by: this.#name, at: Date.now() });
    this.#dispatcher.advance(id);
  }

  hear(view: NodeView): void {
    this.#views.set(view.id, view);
    this.#events.emit('card', view.id, view);
    this.#events.emit('changed');
  }

  /** Runs `work` on a worker, one delay from now, and answers one delay after it. */
  async #visit(name: string, work: (agent: HostedAgent) => unknown): Promise<void> {
    const { clock, workers } = this.#world;
    await clock.sleep(LATENCY_MS);
    try {
      await work((workers.get(name) as Worker).agent);
    } finally {
      await clock.sleep(LATENCY_MS);
    }
  }

  #call(worker: string, method: string, _: unknown, signal?: AbortSignal): Promise<void> {
    if (method === 'host/decline') return this.#visit(worker, (agent) => agent.reservations.decline(this.#name));
    const heard = new AbortController();
    signal?.addEventListener('abort', () => void this.#visit(worker, () => heard.abort()));
    this.#world.counts.reservations += 1;
    return this.#visit(worker, (agent) => agent.reservations.reserve(this.#name, heard.signal));
  }

  async #place(id: string, on: Placement): Promise<void> {
    const { clock, counts } = this.#world;
    const job = this.#jobs.get(id) as Job;
    this.#journal.append(id, { type: 'placed', on });
    const ending = await this.#visit(on.peerId, async (agent) => {
      const release = agent.admit(this.#name);
      job.runs.push({ at: Date.now(), worker: on.peerId });
      await clock.sleep(job.duration);
      release?.();
    }).then(
      (): Ending => ({ state: 'completed' }),
      (error: unknown): Ending => ({ state: 'failed', error: problemOf(error), untouched: true }),
    );
    const end = { type: 'end', turn: 'first', at: Date.now(), ...ending } as const;
    const retaken = this.#dispatcher.retake(id, end);
    if (!retaken) this.#journal.append(id, end);
    counts[retaken ? 'refusals' : 'ended'] += 1;
  }
}
