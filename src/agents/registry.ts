import { MeshError } from '../base/errors.ts';
import { detectAgents } from './detect.ts';
import { HostedAgent } from './hosted-agent.ts';
import type { Hosting } from './sources.ts';

/** This node's agents. The first is its default. */
export class AgentRegistry {
  /** What a person could do to get more agents. */
  hints: string[] = [];
  #agents: HostedAgent[] = [];
  /** Also those taken out of the config, whose tasks may still run. */
  readonly #all = new Set<HostedAgent>();
  readonly #hosting: Hosting;

  constructor(hosting: Hosting) {
    this.#hosting = hosting;
    this.configure();
  }

  /** Follows the settings as they are now. Returns whether the list of agents changed. */
  configure(): boolean {
    const { agents: configured } = this.#hosting.settings;
    const { agents, hints } = configured ? { agents: configured, hints: [] } : detectAgents();
    const before = this.#agents;
    this.#agents = Object.entries(agents).map(([name, config]) => {
      const agent = before.find((one) => one.name === name) ?? new HostedAgent(name, config, this.#hosting);
      agent.configure(config);
      this.#all.add(agent);
      return agent;
    });
    for (const agent of before) if (!this.#agents.includes(agent)) agent.retire();
    this.hints = hints;
    return before.length !== this.#agents.length || before.some((agent, i) => agent !== this.#agents[i]);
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
    await Promise.all([...this.#all].map((agent) => agent.stop()));
  }
}
