import { MeshError } from '../base/errors.ts';
import { detectAgents } from './detect.ts';
import { HostedAgent } from './hosted-agent.ts';
import type { Hosting } from './sources.ts';

/** This node's agents. The first is its default. */
export class AgentRegistry {
  /** What a person could do to get more agents. */
  readonly hints: string[];
  readonly #agents: HostedAgent[];
  readonly #hosting: Hosting;

  constructor(hosting: Hosting) {
    const { agents: configured } = hosting.settings;
    const { agents, hints } = configured ? { agents: configured, hints: [] } : detectAgents();
    this.#hosting = hosting;
    this.#agents = Object.entries(agents).map(([name, config]) => new HostedAgent(name, config, hosting));
    this.hints = hints;
  }

  get(name: string | undefined): HostedAgent {
    const agent = this.#agents.find((one) => one.name === (name ?? one.name));
    if (agent) return agent;
    const what = name === undefined ? 'no agents' : `no agent "${name}"`;
    throw new MeshError('not_found', `${this.#hosting.settings.name} has ${what}. List them with: acpmesh agents`);
  }

  cards(): ReturnType<HostedAgent['card']>[] {
    return this.#agents.map((agent) => agent.card());
  }

  refuseWork(): void {
    for (const agent of this.#agents) agent.refusing = true;
    this.#hosting.changed();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#agents.map((agent) => agent.stop()));
  }
}
