import { MeshError } from '../base/errors.ts';
import type { AgentConfig } from './agent-config.ts';
import { detectAgents } from './detect.ts';
import { HostedAgent } from './hosted-agent.ts';
import { SkillSummary } from './skill-summary.ts';
import type { Hosting } from './sources.ts';

/** This node's agents. The first is its default. */
export class AgentRegistry {
  /** What a person could do to get more agents. */
  hints: string[] = [];
  #agents: HostedAgent[] = [];
  /** Also those taken out of the config, whose tasks may still run. */
  readonly #all = new Set<HostedAgent>();
  readonly #hosting: Hosting;
  readonly #models?: Record<string, AgentConfig>;
  #skills?: SkillSummary;

  /** `models` are offered beside the installed agents, when the config names none. */
  constructor(hosting: Hosting, models?: Record<string, AgentConfig>) {
    this.#models = models;
    this.#hosting = hosting;
    this.configure();
  }

  /** Follows the settings as they are now. Returns whether the list of agents changed. */
  configure(): boolean {
    const { agents: configured } = this.#hosting.settings;
    const { agents, hints } = configured ? { agents: configured, hints: [] } : detectAgents(this.#models);
    const before = this.#agents;
    this.#agents = Object.entries(agents).map(([name, config]) => {
      const agent = before.find((one) => one.name === name) ?? new HostedAgent(name, config, this.#hosting);
      agent.configure(config);
      this.#all.add(agent);
      return agent;
    });
    for (const agent of before) if (!this.#agents.includes(agent)) agent.retire();
    this.hints = hints;
    if (this.#agents.some((agent) => agent.usesSkills))
      this.#skills ??= new SkillSummary(this.#hosting.home, this.#hosting.changed);
    return before.length !== this.#agents.length || before.some((agent, i) => agent !== this.#agents[i]);
  }

  get(name: string | undefined): HostedAgent {
    const agent = this.#agents.find((one) => one.name === (name ?? one.name));
    if (agent) return agent;
    const what = name === undefined ? 'no agents' : `no agent "${name}"`;
    throw new MeshError('not_found', `${this.#hosting.settings.name} has ${what}. List them with: acpmesh agents`);
  }

  cards(): ReturnType<HostedAgent['card']>[] {
    return this.#agents.map((agent) => agent.card(this.#skills?.lines));
  }

  refuseWork(): void {
    for (const agent of this.#agents) agent.refusing = true;
    this.#hosting.changed();
  }

  async stop(): Promise<void> {
    this.#skills?.stop();
    await Promise.all([...this.#all].map((agent) => agent.stop()));
  }
}
