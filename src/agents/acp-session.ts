import * as z from 'zod';
import type { ContentBlock, SessionUpdate } from '../acp/content.ts';
import { RpcError } from '../acp/wire-errors.ts';
import { ignore, within } from '../base/async.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { rolePrompt, type TurnTerms } from '../skills/role.ts';
import type { AgentConfig } from './agent-config.ts';
import { type AgentLabel, translate } from './agent-error.ts';
import type { AgentConnection, Capabilities } from './connection.ts';
import { withModelTrouble } from './model-agent.ts';
import { modesOf } from './offers.ts';
import type { TurnWatcher } from './preset.ts';
import type { AgentSession, SessionListener, SessionRequest, TurnResult } from './session.ts';
import { type Settings, settingsOf } from './session-options.ts';

const tokens = z.number().optional().catch(undefined);
const Tokens = z.object({ inputTokens: tokens, outputTokens: tokens });
const Cost = z.object({ amount: z.number(), currency: z.string().max(10) });

const NEEDS = { image: 'image', audio: 'audio', resource: 'embeddedContext' } as const;

interface Parts {
  connection: AgentConnection;
  agent: AgentLabel;
  config: AgentConfig;
  /** `spoiled` says that the connection should not be given another session. */
  release(spoiled: boolean): Promise<void>;
}

/** One session on a connection to an ACP agent. */
export class AcpSession implements AgentSession {
  id = '';
  readonly #parts: Parts;
  #capabilities?: Capabilities;
  #settings: Settings = {};
  #preamble?: string;
  #watcher?: TurnWatcher;
  /** The conversation has had a prompt, and so knows its role. */
  #begun = false;
  #prompting = false;
  #replaying = false;
  /** Agents report what the whole session has cost so far. */
  #cost?: z.infer<typeof Cost>;
  #closed?: Promise<void>;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get alive(): boolean {
    return !this.#closed && this.#parts.connection.rpc.open;
  }

  get settings(): Settings {
    return this.#settings;
  }

  get resumable(): boolean {
    return Boolean(this.#capabilities?.loadSession || this.#capabilities?.sessionCapabilities.resume);
  }

  /** `preamble` is put before the first prompt. */
  async open(
    { root, cwd, memory, mcpServers = [], resume, listener, signal }: SessionRequest,
    preamble?: string,
  ): Promise<void> {
    const { connection, agent, config } = this.#parts;
    this.#preamble = preamble;
    this.#begun = resume !== undefined;
    this.#capabilities = await connection.ready;
    const _meta = agent.builtin ? { acpmesh: { root, ...memory } } : agent.preset?.sessionMeta?.(cwd);
    const params = { cwd, mcpServers, _meta };
    const listen = (id: string): SessionListener => {
      this.id = id;
      return { ...listener, update: (update, size) => this.#see(update) && listener.update(update, size) };
    };
    if (resume !== undefined) connection.attach(resume, listen(resume));
    this.#settings = settingsOf(
      await (resume === undefined ? connection.newSession(params, signal, listen) : this.#reopen(params, signal)),
    );

    // Always sent: what a loaded session says of its mode need not be what it does.
    const mode = modesOf(agent, config).asking;
    if (mode === undefined) return;
    const [method, choice] = this.#settings.mode?.request(mode) ?? ['session/set_mode', { modeId: mode }];
    await connection.request(method, { sessionId: this.id, ...choice }, signal);
    if (this.#settings.mode) this.#settings.mode.current = mode;
  }

  async configure({ model, mode }: { model?: string; mode?: string }, signal: AbortSignal): Promise<void> {
    const { agent, config } = this.#parts;
    const { asking, allowed } = modesOf(agent, config);
    if (mode !== undefined && mode !== asking && !allowed.includes(mode)) {
      throw new MeshError(
        'forbidden',
        `${agent.label} does not allow the mode "${mode}". It allows ${allowed.join(', ') || 'no others'}: see "modes" in its config.`,
      );
    }
    const wanted = mode ?? asking;
    if (wanted !== undefined && (this.#settings.mode || wanted !== asking)) await this.#choose('mode', wanted, signal);
    if (model !== undefined) await this.#choose('model', model, signal);
  }

  async prompt(blocks: ContentBlock[], terms: TurnTerms, traceparent?: string): Promise<TurnResult> {
    const { connection, agent } = this.#parts;
    const prompt = blocks.map((block) => this.#takeable(block));
    if (terms.role && !agent.builtin && !this.#begun) prompt.unshift({ type: 'text', text: rolePrompt(terms.role) });
    this.#begun = true;
    if (this.#preamble) prompt.unshift({ type: 'text', text: this.#preamble });
    this.#preamble = undefined;
    this.#watcher = agent.preset?.watchTurn?.();
    const before = this.#cost?.amount ?? 0;
    this.#prompting = true;
    let answer: { stopReason?: unknown; usage?: unknown } | null;
    try {
      const _meta = (agent.builtin ?? traceparent) && { acpmesh: agent.builtin && terms, traceparent };
      answer = await connection.request('session/prompt', { sessionId: this.id, prompt, _meta });
    } catch (error) {
      throw agent.builtin ? withModelTrouble(error) : error;
    } finally {
      this.#prompting = false;
    }
    const failure = this.#watcher?.failure();
    if (failure) throw translate(agent, new RpcError(failure.message, failure.code, failure.data));
    return {
      stopReason: String(answer?.stopReason ?? 'end_turn').slice(0, 100),
      ...(answer?.usage ? Tokens.safeParse(answer.usage).data : undefined),
      cost: this.#cost && { ...this.#cost, amount: Math.max(0, this.#cost.amount - before) },
    };
  }

  cancel(): void {
    this.#parts.connection.rpc.notify('session/cancel', { sessionId: this.id });
  }

  close(spoiled = this.#prompting): Promise<void> {
    const { connection, release } = this.#parts;
    if (this.#closed) return this.#closed;
    connection.detach(this.id);
    if (this.id && this.#capabilities?.sessionCapabilities.close)
      connection.rpc.request('session/close', { sessionId: this.id }).catch(ignore);
    this.#closed = release(spoiled);
    return this.#closed;
  }

  async #reopen(params: object, signal: AbortSignal): Promise<object> {
    const { connection, agent } = this.#parts;
    const lost = (why: string) =>
      new MeshError(
        'context_lost',
        `${agent.label} no longer has this conversation: ${why} Start a new task with: acpmesh delegate`,
      );
    if (!this.resumable) throw lost('its process has ended, and it cannot load sessions.');
    const method = this.#capabilities?.sessionCapabilities.resume ? 'session/resume' : 'session/load';
    this.#replaying = method === 'session/load';
    try {
      return Object(await connection.request(method, { ...params, sessionId: this.id }, signal));
    } catch (error) {
      throw codeOf(error) === 'agent_error' ? lost(`${messageOf(error)}.`) : error;
    } finally {
      this.#replaying = false;
    }
  }

  /** Returns whether the update is news. The journal already has what a load replays. */
  #see(update: SessionUpdate): boolean {
    const kind = update.sessionUpdate;
    this.#watcher?.see(update);
    if (kind === 'usage_update') {
      this.#cost = Cost.safeParse(update.cost).data ?? this.#cost;
      this.#parts.connection.told('session/update', { update });
    } else if (kind === 'current_mode_update' && this.#settings.mode)
      this.#settings.mode.current = String(update.currentModeId);
    return !this.#replaying || kind === 'available_commands_update';
  }

  async #choose(name: keyof Settings, wanted: string, signal: AbortSignal): Promise<void> {
    const { connection, agent, config } = this.#parts;
    const setting = this.#settings[name];
    if (setting?.current === wanted) return;
    const choices = setting?.choices ?? [];
    const choice =
      choices.find(({ value }) => value === wanted) ??
      choices.find((one) => [one.value, one.name].some((text) => text.toLowerCase() === wanted.toLowerCase()));
    if (!setting || !choice) {
      throw new MeshError(
        'usage',
        `${agent.label} has no ${name} "${wanted}". ${choices.length > 0 ? `It offers: ${choices.map(({ value }) => value).join(', ')}` : `It offers no choice of ${name}.`}`,
      );
    }
    if (setting.current === choice.value) return;
    const [method, params] = setting.request(choice.value);
    if (
      !(await within(
        config.timeouts.start * 1000,
        connection.request(method, { sessionId: this.id, ...params }, signal).then(() => true),
      ))
    ) {
      throw new MeshError('agent_stalled', `${agent.label} did not answer when asked to change its ${name}.`);
    }
    setting.current = choice.value;
  }

  /** Embedded text can always be passed as text. Other content needs the agent's word that it takes it. */
  #takeable(block: ContentBlock): ContentBlock {
    if (
      block.type === 'text' ||
      block.type === 'resource_link' ||
      this.#capabilities?.promptCapabilities[NEEDS[block.type]]
    )
      return block;
    if (block.type === 'resource' && 'text' in block.resource)
      return { type: 'text', text: `${block.resource.uri}:\n${block.resource.text}` };
    throw new MeshError('usage', `${this.#parts.agent.label} does not take ${block.type} content.`);
  }
}
