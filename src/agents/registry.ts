import { MeshError } from '../base/errors.ts';
import type { AgentConfig } from './agent-config.ts';
import { detectAgents } from './detect.ts';
import { HostedAgent } from './hosted-agent.ts';
import { SkillSummary } from './skill-summary.ts';
import type { Hosting } from './sources.ts';

/** This node's agents. The first is its default. */
export class AgentRegistry {
  /** What a person could do to get more agents. */
  readonly hints: string[];
  readonly #agents: HostedAgent[];
  readonly #hosting: Hosting;
  readonly #skills?: SkillSummary;

  /** `models` are offered beside the installed agents, when the config names none. */
  constructor(hosting: Hosting, models?: Record<string, AgentConfig>) {
    const { agents: configured } = hosting.settings;
    const { agents, hints } = configured ? { agents: configured, hints: [] } : detectAgents(models);
    this.#hosting = hosting;
    this.#agents = Object.entries(agents).map(([name, config]) => new HostedAgent(name, config, hosting));
    this.hints = hints;
    if (this.#agents.some((agent) => agent.usesSkills)) this.#skills = new SkillSummary(hosting.home, hosting.changed);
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
    await Promise.all(this.#agents.map((agent) => agent.stop()));
  }
}
