import * as z from 'zod';
import type { Channel } from '../acp/channel.ts';
import { PermissionOption, type SessionUpdate, ToolCall } from '../acp/content.ts';
import { ELICIT, Form, responseOf } from '../acp/question.ts';
import { type Call, RpcPeer } from '../acp/rpc-peer.ts';
import { ACP_VERSION } from '../acp/updates.ts';
import { methodNotFound } from '../acp/wire-errors.ts';
import { ignore } from '../base/async.ts';
import { codeOf, MeshError } from '../base/errors.ts';
import { MESSAGE_LIMITS, MIB } from '../base/limits.ts';
import { validate } from '../base/validate.ts';
import { VERSION } from '../base/version.ts';
import { type AgentLabel, translate } from './agent-error.ts';
import type { SessionListener } from './session.ts';

const EARLY_BYTES = 64 * MIB;

/** The way to one running agent. */
export interface AgentPipe {
  channel: Channel;
  /** What the agent last printed outside the protocol. */
  tail(): string;
  /** Why the channel closed. Only asked once it has. */
  whyClosed(): Promise<MeshError>;
  noise(text: string): void;
  stop(): Promise<void>;
}

const present = z.unknown().optional().transform(Boolean);
const flags = <K extends string>(...keys: K[]) =>
  z.preprocess(
    (value) => (typeof value === 'object' && value) || {},
    z.object(Object.fromEntries(keys.map((key) => [key, present])) as Record<K, typeof present>),
  );

const Initialized = z.object({
  protocolVersion: z.unknown().optional(),
  agentCapabilities: z.preprocess(
    (value) => value ?? {},
    z.object({
      loadSession: present,
      promptCapabilities: flags('image', 'audio', 'embeddedContext'),
      sessionCapabilities: flags('resume', 'close'),
    }),
  ),
});
export type Capabilities = z.infer<typeof Initialized>['agentCapabilities'];

const Permission = z.object({ sessionId: z.string(), toolCall: ToolCall, options: z.array(PermissionOption).max(100) });

/** One initialized ACP connection to an agent, which hands each message to its session. */
export class AgentConnection {
  readonly ready: Promise<Capabilities>;
  readonly pipe: AgentPipe;
  readonly rpc: RpcPeer;
  /** Hears the notifications that are about the agent as a whole. */
  readonly told: (method: string, params: unknown) => void;
  readonly #agent: AgentLabel;
  readonly #sessions = new Map<string, SessionListener>();
  /** Updates for sessions whose ids the agent has not told us yet. */
  #early: { sessionId: unknown; update: SessionUpdate; size: number }[] = [];
  #earlyBytes = 0;
  #opening = 0;

  constructor(pipe: AgentPipe, agent: AgentLabel, told: (method: string, params: unknown) => void) {
    this.pipe = pipe;
    this.told = told;
    this.#agent = agent;
    this.rpc = new RpcPeer(pipe.channel, MESSAGE_LIMITS, {
      noise: pipe.noise,
      request: (method, params, call) => this.#serve(method, params, call),
      notification: (method, params, size) =>
        method === 'session/update' ? this.#update(params, size) : told(method, params),
      refused: (error, excerpt) => this.#refused(error, excerpt),
    });
    this.ready = this.#initialize();
    this.ready.catch(ignore);
  }

  /** Rejects with an error that names the agent and, if it died, says how. */
  async request<T>(method: string, params: unknown, signal?: AbortSignal): Promise<T> {
    try {
      return await this.rpc.request<T>(method, params, signal);
    } catch (error) {
      throw codeOf(error) === 'disconnected' ? await this.pipe.whyClosed() : translate(this.#agent, error);
    }
  }

  async newSession<T extends { sessionId?: unknown }>(
    params: object,
    signal: AbortSignal,
    listen: (id: string) => SessionListener,
  ): Promise<T> {
    this.#opening += 1;
    try {
      const answer = await this.request<T | null>('session/new', params, signal);
      const id = answer?.sessionId;
      if (!answer || typeof id !== 'string' || this.#sessions.has(id)) {
        throw new MeshError('agent_error', `${this.#agent.label} did not give the session an id of its own.`);
      }
      const listener = listen(id);
      this.attach(id, listener);
      for (const { sessionId, update, size } of this.#early) if (sessionId === id) listener.update(update, size);
      return answer;
    } finally {
      if (--this.#opening === 0) [this.#early, this.#earlyBytes] = [[], 0];
    }
  }

  has(id: string): boolean {
    return this.#sessions.has(id);
  }

  attach(id: string, listener: SessionListener): void {
    this.#sessions.set(id, listener);
  }

  detach(id: string): void {
    this.#sessions.delete(id);
  }

  async #initialize(): Promise<Capabilities> {
    const { builtin } = this.#agent;
    // No `fs` and no `terminal`: the agent works on its own machine, with its own tools.
    const answer = await this.request('initialize', {
      protocolVersion: ACP_VERSION,
      clientInfo: { name: 'acpmesh', version: VERSION },
      // Other agents might put an approval into a form, where no policy would see it.
      clientCapabilities: { session: { notices: {} }, elicitation: builtin && { form: {} } },
      _meta: builtin && { acpmesh: builtin.launch },
    });
    const { data } = Initialized.safeParse(answer);
    if (data && Number(data.protocolVersion ?? ACP_VERSION) === ACP_VERSION) return data.agentCapabilities;
    throw new MeshError('version_mismatch', `${this.#agent.label} does not speak ACP version ${ACP_VERSION}.`);
  }

  #update(params: unknown, size: number): void {
    const { sessionId, update } = (params ?? {}) as { sessionId?: string; update?: SessionUpdate };
    if (typeof update?.sessionUpdate !== 'string') return;
    const listener = this.#sessions.get(sessionId ?? '');
    if (listener) listener.update(update, size);
    else if (this.#opening > 0 && this.#earlyBytes < EARLY_BYTES) {
      this.#earlyBytes += size;
      this.#early.push({ sessionId, update, size });
    }
  }

  async #serve(method: string, params: unknown, call: Call): Promise<unknown> {
    if (method === ELICIT && this.#agent.builtin) {
      const { sessionId, question } = validate(Form, params, 'question');
      return responseOf(await this.#sessions.get(sessionId)?.question(question, call.signal));
    }
    if (method !== 'session/request_permission') throw methodNotFound(method);
    const { sessionId, ...request } = validate(Permission, params, 'permission request');
    const optionId = await this.#sessions.get(sessionId)?.permission(request, call.signal);
    return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
  }

  #refused({ message }: MeshError, excerpt: string): void {
    if (!excerpt.trimStart().startsWith('{')) return;
    const error = new MeshError(
      'too_large',
      `${this.#agent.label} sent something that cannot be passed on. ${message}`,
    );
    const named = this.#sessions.get(/"sessionId"\s*:\s*"([^"]*)"/.exec(excerpt)?.[1] ?? '');
    for (const listener of named ? [named] : this.#sessions.values()) listener.broken(error);
  }
}
