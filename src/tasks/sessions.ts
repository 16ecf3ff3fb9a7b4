import type { HostedAgent } from '../agents/hosted-agent.ts';
import type { AgentSession } from '../agents/session.ts';
import type { Tenancy } from '../workspace/checkouts.ts';

interface Parked {
  session: AgentSession;
  agent: HostedAgent;
  timer: NodeJS.Timeout;
}

/** Keeps sessions open between turns, few and not for long, so that a follow-up starts at once. */
export class IdleSessions {
  readonly #parked = new Map<string, Parked>();
  readonly #closing = new Map<string, Promise<void>>();
  readonly #closed: (id: string) => void;

  constructor(closed: (id: string) => void) {
    this.#closed = closed;
  }

  park(id: string, agent: HostedAgent, session: AgentSession): void {
    const timer = setTimeout(() => void this.close(id), agent.config.timeouts.keep * 1000);
    this.#parked.set(id, { session, agent, timer });
    // Closing a session that cannot be resumed loses its context, so more of those are kept.
    const limit = agent.config.reuse ? 1000 : Math.max(agent.config.slots, session.resumable ? 2 : 16);
    if (this.#parked.size <= limit) return;
    const others = [...this.#parked].filter(([, parked]) => parked.agent === agent);
    for (const [oldest] of others.slice(0, -limit)) void this.close(oldest);
  }

  /** The task's live session, if it has one. Otherwise resolves once its old processes are gone. */
  async take(id: string): Promise<AgentSession | undefined> {
    if (this.#parked.get(id)?.session.alive) return this.#remove(id);
    await this.close(id);
    return undefined;
  }

  async close(id: string, session = this.#remove(id)): Promise<void> {
    if (session) {
      const closing = session.close().then(() => {
        this.#closing.delete(id);
        this.#closed(id);
      });
      this.#closing.set(id, closing);
    }
    return this.#closing.get(id);
  }

  /** What it would cost to hand this task's checkout to another. */
  tenancy(id: string): Tenancy {
    const parked = this.#parked.get(id);
    if (!parked?.session.alive) return 'free';
    return parked.session.resumable || parked.agent.config.reuse ? 'evictable' : 'occupied';
  }

  /** Ends the task's processes. Closing a session on a shared process would end none, and might only lose its context. */
  async evict(id: string): Promise<void> {
    const parked = this.#parked.get(id);
    if (!parked?.agent.config.reuse || parked.session.resumable) await this.close(id);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#parked.keys(), ...this.#closing.keys()].map((id) => this.close(id)));
  }

  #remove(id: string): AgentSession | undefined {
    const parked = this.#parked.get(id);
    clearTimeout(parked?.timer);
    this.#parked.delete(id);
    return parked?.session;
  }
}
