import type { AgentRegistry } from '../agents/registry.ts';
import { ignore } from '../base/async.ts';
import type { Mesh } from '../mesh/mesh.ts';
import { type Candidate, keyOf } from './eligibility.ts';

const RETRY_MS = 500;
/** A card may never come to lift a refusal: an agent that was busy only between two of them sends none. */
const REFUSAL_MS = 5000;

interface Standing {
  /** This node's routed tasks that are there now. */
  own: Set<string>;
  /** How many of them the agent's latest card counts, as far as can be told. */
  reported: number;
  /** It answered busy. Unless a card comes first, it counts as busy until this time. */
  busyUntil: number;
  /** A request for the next slot that comes free. */
  reserving?: AbortController;
  /** It is holding a slot for this node. */
  granted?: boolean;
}

/** While this node stands in line at an agent that was busy, only a card or a grant says otherwise. */
const isBusy = (standing: Standing | undefined, now: number) =>
  standing !== undefined && standing.busyUntil > (standing.reserving ? 0 : now);

/** Where there is room, from cards that are always a little stale and from what this node has done since. */
export class Capacity {
  readonly #mesh: Mesh;
  readonly #agents: AgentRegistry;
  readonly #changed: () => void;
  readonly #standings = new Map<string, Standing>();
  readonly #placed = new Map<string, Standing>();

  constructor(mesh: Mesh, agents: AgentRegistry, changed: () => void) {
    this.#mesh = mesh;
    this.#agents = agents;
    this.#changed = changed;
    mesh.on('card', (peerId, { agents: cards }) => {
      for (const { name } of cards) {
        const standing = this.#standings.get(keyOf(peerId, name));
        if (standing) Object.assign(standing, { reported: standing.own.size, busyUntil: 0 });
      }
    });
  }

  candidates(): Candidate[] {
    const worker = this.#mesh.membership.role === 'worker';
    const now = Date.now();
    return this.#mesh.nodes().flatMap((node) =>
      (worker && !node.self ? [] : node.agents).map((agent) => {
        const key = keyOf(node.id, agent.name);
        const standing = this.#standings.get(key);
        const reported = agent.running + agent.queued;
        // This node's own card is never stale.
        const tasks = node.self || !standing ? reported : Math.max(0, reported - standing.reported) + standing.own.size;
        return {
          key,
          node,
          agent,
          tasks,
          free: Boolean(standing?.granted) || (tasks < agent.slots && !isBusy(standing, now)),
        };
      }),
    );
  }

  /** Counts a task against a candidate, in the given list too. */
  take(candidate: Candidate, id: string): void {
    const standing = this.#standing(candidate.key);
    standing.own.add(id);
    this.#placed.set(id, standing);
    candidate.tasks += 1;
    // After a grant, others may be in line, and only the agent knows.
    if (standing.granted) standing.busyUntil = Date.now() + RETRY_MS;
    standing.granted = false;
    candidate.free = candidate.tasks < candidate.agent.slots && !isBusy(standing, Date.now());
  }

  /** The task is no longer where it was placed. */
  leave(id: string, busy = false): void {
    const standing = this.#placed.get(id);
    this.#placed.delete(id);
    standing?.own.delete(id);
    if (standing && busy) standing.busyUntil = Date.now() + REFUSAL_MS;
    else if (standing && !standing.reserving) standing.busyUntil = 0;
  }

  /** Stands in line at exactly the `wanted` agents, and hands back any slot that was granted and not used. */
  reserve(all: Candidate[], wanted: Set<Candidate>): void {
    for (const candidate of all) {
      const wants = wanted.has(candidate);
      const standing = wants ? this.#standing(candidate.key) : this.#standings.get(candidate.key);
      if (!standing) continue;
      if (standing.granted || (!wants && standing.reserving)) this.#withdraw(candidate, standing);
      else if (wants && !standing.reserving) this.#queueAt(candidate, standing);
    }
  }

  #queueAt({ node, agent }: Candidate, standing: Standing): void {
    const reserving = new AbortController();
    const { signal } = reserving;
    standing.reserving = reserving;
    const request = async () => {
      if (node.self) return this.#agents.get(agent.name).reservations.reserve(node.id, signal);
      const link = this.#mesh.link(node.id);
      return link ? link.rpc.call('host/reserve', { agent: agent.name }, signal) : Promise.reject();
    };
    const settle = (granted: boolean) => {
      if (standing.reserving !== reserving) return;
      Object.assign(standing, { reserving: undefined, granted });
      this.#changed();
    };
    request().then(
      () => settle(true),
      () => setTimeout(settle, RETRY_MS, false),
    );
  }

  #withdraw({ node, agent }: Candidate, standing: Standing): void {
    standing.reserving?.abort();
    Object.assign(standing, { reserving: undefined, granted: false });
    // Also after an abort, which the grant may have crossed.
    if (node.self) this.#agents.get(agent.name).reservations.decline(node.id);
    else this.#mesh.link(node.id)?.rpc.call('host/decline', { agent: agent.name }).catch(ignore);
  }

  #standing(key: string): Standing {
    const standing = this.#standings.get(key) ?? { own: new Set(), reported: 0, busyUntil: 0 };
    this.#standings.set(key, standing);
    return standing;
  }
}
