import type { ContentBlock } from '../acp/content.ts';
import { MeshError } from '../base/errors.ts';
import type { PermissionPolicy } from '../base/policy.ts';
import type { AgentConfig } from './agent-config.ts';
import { type AgentLabel, AgentTrouble } from './agent-error.ts';
import { admitsWork, afterTrouble, afterWork, HEALTHY, type Health, type Trouble } from './health.ts';
import { meshTools } from './mesh-tools.ts';
import { MODEL_VENDORS } from './model-agent.ts';
import { obeyedSettings } from './presets.ts';
import { guardPrompt } from './prompt-guard.ts';
import { Reservations } from './reservations.ts';
import type { AgentSession, Place, SessionRequest, SessionSource } from './session.ts';
import { type Release, Slots } from './slots.ts';
import { type Hosting, type Report, sourceFor } from './sources.ts';

/** The weight of the latest turn in the running success rate. */
const RECENCY = 0.2;

/** One of this node's agents: its slots, its health, and the way to open a session with it. */
export class HostedAgent {
  readonly name: string;
  config: AgentConfig;
  readonly slots: Slots;
  readonly reservations: Reservations;
  /** Set while the node stops. */
  refusing = false;
  /** When a turn last got through. */
  workedAt = 0;
  readonly #hosting: Hosting;
  #identity!: AgentLabel;
  #source!: SessionSource;
  /** Those of earlier configs and of trials too, whose sessions may still be open. */
  readonly #sources: SessionSource[] = [];
  #health: Health = HEALTHY;
  #cooldown?: NodeJS.Timeout;
  #successRate = 1;

  constructor(name: string, config: AgentConfig, hosting: Hosting) {
    this.name = name;
    this.config = config;
    this.slots = new Slots(config.slots, hosting.changed);
    this.reservations = new Reservations(this.slots);
    this.#hosting = hosting;
    this.#launch();
  }

  /** Open sessions keep their processes, and the slots keep their queue. */
  configure(config: AgentConfig): void {
    const launch = ({ description, tags, slots, queue, ...rest }: AgentConfig) => JSON.stringify(rest);
    const same = launch(config) === launch(this.config) && this.#identity.node === this.#hosting.settings.name;
    this.config = config;
    if (!same) {
      this.retire();
      this.#launch();
    }
    this.slots.resize(config.slots);
  }

  retire(): void {
    this.#source.retire();
  }

  /** A way to start the agent that shares no process with tasks, and leaves its health alone. */
  trial(report: Report): ReturnType<typeof sourceFor> {
    const made = sourceFor(this.name, { ...this.config, spare: false }, this.#hosting, report);
    this.#sources.push(made.source);
    return made;
  }

  #launch(): void {
    const { agent, source, fault } = sourceFor(
      this.name,
      this.config,
      this.#hosting,
      (trouble, reason) => this.#report(trouble, reason),
      () => this.#health.state === 'failing' && this.#become(HEALTHY),
    );
    this.#identity = agent;
    this.#source = source;
    this.#sources.push(source);
    this.#health = HEALTHY;
    this.workedAt = 0;
    // No cool-down: it may be installed at any moment, and a trial costs next to nothing.
    if (fault) this.#health = { state: 'failing', reason: fault.message, retryAt: 0, failures: 0, since: 0 };
  }

  get label(): string {
    return this.#identity.label;
  }

  /** Whether routed work may start now, slots aside. */
  get ready(): boolean {
    if (this.#hosting.draining.value) return false;
    return !this.refusing && admitsWork(this.#health, this.slots.running - this.reservations.held, Date.now());
  }

  get offers(): SessionSource['offers'] {
    return this.#source.offers;
  }

  get usesSkills(): boolean {
    return this.config.model !== undefined && (this.config.tools?.includes('skills') ?? true);
  }

  card(skills?: string[]) {
    const health = this.#health;
    const { description, tags, slots, model } = this.config;
    return {
      name: this.name,
      vendor: model ? MODEL_VENDORS[model.provider] : this.#identity.preset?.vendor,
      description,
      tags: [...new Set([...tags, ...this.#hosting.settings.tags])],
      skills: this.usesSkills ? skills : undefined,
      accepts: this.#source.accepts,
      offers: this.offers?.digest,
      guarded: this.#identity.preset && true,
      stateless: this.config.program && true,
      slots,
      running: this.slots.running,
      queued: Math.max(0, this.slots.waiting - this.reservations.waiting),
      health: health.state,
      ready: this.ready,
      ...(health.state !== 'healthy' && { problem: health.reason.slice(0, 1000), retryAt: health.retryAt }),
      successRate: Number(this.#successRate.toFixed(2)),
    };
  }

  checkRoom(): void {
    if (this.refusing)
      throw new MeshError('unavailable', `${this.#identity.node} is stopping. Try again when it is back.`);
    if (this.slots.free || this.slots.waiting < this.config.queue) return;
    throw new MeshError(
      'queue_full',
      `${this.label} is busy and its queue is full (${this.config.queue} waiting). Try again later.`,
    );
  }

  /** Takes a new task, with a slot if one is free. A pinned task may wait for one, but one `routedBy` a node may not. */
  admit(routedBy?: string): Release | undefined {
    if (routedBy === undefined) {
      this.checkRoom();
      return this.slots.takeNow();
    }
    const slot = this.ready ? (this.reservations.claim(routedBy) ?? this.slots.takeNow()) : undefined;
    if (slot) return slot;
    this.reservations.decline(routedBy);
    throw new MeshError('busy', `${this.label} is busy.`);
  }

  async open({ task, ...request }: SessionRequest & { task?: string }): Promise<AgentSession> {
    const mcpServers =
      task && this.config.delegates.length > 0 ? [meshTools(this.#hosting.home, task, request.cwd)] : [];
    const known = this.offers;
    const session = await this.#source.open({ ...request, mcpServers });
    if (this.offers !== known) this.#hosting.changed();
    return session;
  }

  /** The prompt with whatever would get round the policy made harmless. */
  guard(prompt: ContentBlock[], place: Place, policy: PermissionPolicy): ContentBlock[] {
    return guardPrompt(prompt, place, policy, this.#identity.preset !== undefined);
  }

  /** Settings in the task's directory that this agent would obey, and cannot be told to ignore. */
  mustNotSee({ root, cwd }: Place): string[] {
    const { preset } = this.#identity;
    return preset && !preset.distrust ? obeyedSettings(preset, root, cwd) : [];
  }

  succeeded(began: number): void {
    this.workedAt = Date.now();
    this.#successRate += (1 - this.#successRate) * RECENCY;
    this.#become(afterWork(this.#health, began));
  }

  failed(error: unknown, began: number): void {
    // A caller's mistake says nothing of the agent.
    if (!(error instanceof MeshError) || !/^(agent_|logged_out|rate_limited)/.test(error.code)) return;
    this.#successRate *= 1 - RECENCY;
    if (error instanceof AgentTrouble) this.#report(error.trouble, error.message);
    else this.#become(afterWork(this.#health, began));
  }

  async stop(): Promise<void> {
    clearTimeout(this.#cooldown);
    await Promise.all(this.#sources.map((source) => source.stop()));
  }

  #report(trouble: Trouble, reason: string): void {
    this.#become(afterTrouble(this.#health, trouble, reason, Date.now(), Math.random()));
  }

  #become(health: Health): void {
    if (health === this.#health) return;
    this.#health = health;
    clearTimeout(this.#cooldown);
    if (this.#health.state !== 'healthy')
      this.#cooldown = setTimeout(this.#hosting.changed, this.#health.retryAt - Date.now() + 5);
    this.#hosting.log.info({ agent: this.label, health: this.#health.state }, 'agent health changed');
    this.#hosting.changed();
  }
}
