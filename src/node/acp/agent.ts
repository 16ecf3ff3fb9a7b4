import type { InitializeResponse, ListSessionsResponse } from '@agentclientprotocol/sdk';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import type { RpcPeer } from '../../acp/rpc-peer.ts';
import { ACP_VERSION } from '../../acp/updates.ts';
import { methodNotFound } from '../../acp/wire-errors.ts';
import { MeshError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import { validate } from '../../base/validate.ts';
import { VERSION } from '../../base/version.ts';
import { locate } from '../../tasks/lookup.ts';
import { findTarget } from '../../tasks/targets.ts';
import { Id, Prompt } from '../../tasks/task.ts';
import { routeOf } from '../delegation.ts';
import type { Context } from '../operation.ts';
import { operations } from '../operations.ts';
import { type AcpClient, AcpSession, SessionDefaults } from './session.ts';

const PAGE = 50;
const MAX_SESSIONS = 10_000;

const Initialize = z.object({
  clientCapabilities: z
    .object({
      session: z.object({ notices: z.unknown().optional() }).nullish(),
      elicitation: z.object({ form: z.unknown().optional() }).nullish(),
    })
    .nullish()
    .catch(undefined),
});
const Named = z.object({ sessionId: Id });
const Opening = z.object({ cwd: z.string(), mcpServers: z.array(z.unknown()).nullish() });
const Reopening = Opening.extend(Named.shape);
const Prompting = Named.extend({ prompt: Prompt });
const Listing = z.object({ cwd: z.string().nullish(), cursor: z.string().nullish() });

/** A session becomes a task at its first prompt. Until then only this remembers it, for a client that reconnects. */
const unprompted = new LRUCache<string, true>({ max: 1000 });

/** The mesh as a standard ACP agent, for one client. A session is a task, under the same id. */
export class AcpAgent {
  readonly #client: AcpClient;
  readonly #sessions = new Map<string, AcpSession>();
  #defaults: SessionDefaults;

  readonly #methods: Record<string, (params: unknown, context: Context) => unknown> = {
    initialize: (params) => this.#initialize(validate(Initialize, params, 'initialize')),
    authenticate: () => ({}),
    '_acpmesh/defaults': (params, context) => {
      this.#defaults = validate(SessionDefaults, params, 'options');
      this.#checkTarget(context);
    },
    'session/new': (params, context) => {
      const opening = validate(Opening, params, 'session/new');
      this.#checkTarget(context);
      const session = this.#open(newId(), opening, context);
      unprompted.set(session.id, true);
      return { sessionId: session.id };
    },
    'session/load': (params, context) => this.#reopen(params, context, true),
    'session/resume': (params, context) => this.#reopen(params, context, false),
    'session/list': (params, context) => this.#list(validate(Listing, params ?? {}, 'session/list'), context),
    'session/prompt': (params, context) => {
      const { sessionId, prompt } = validate(Prompting, params, 'session/prompt');
      return this.#session(sessionId).prompt(prompt, context);
    },
    'session/cancel': (params) => this.#session(validate(Named, params, 'session/cancel').sessionId).cancel(),
    'session/close': (params) => {
      const { sessionId } = validate(Named, params, 'session/close');
      const session = this.#session(sessionId);
      this.#sessions.delete(sessionId);
      return session.close();
    },
  };

  constructor(rpc: RpcPeer, defaults: SessionDefaults) {
    this.#client = { rpc, showsNotices: false };
    this.#defaults = defaults;
    // The tasks go on: a client that comes back can load them.
    void rpc.closed.then(() => {
      for (const session of this.#sessions.values()) session.detach();
    });
  }

  handles(method: string): boolean {
    return Object.hasOwn(this.#methods, method);
  }

  handle(method: string, params: unknown, context: Context): unknown {
    if (!this.handles(method)) throw methodNotFound(method);
    return this.#methods[method]?.(params, context);
  }

  #initialize({ clientCapabilities }: z.infer<typeof Initialize>): InitializeResponse {
    this.#client.showsNotices = Boolean(clientCapabilities?.session?.notices);
    this.#client.takesQuestions = Boolean(clientCapabilities?.elicitation?.form);
    return {
      protocolVersion: ACP_VERSION,
      agentInfo: { name: 'acpmesh', version: VERSION },
      authMethods: [],
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: true, audio: true, embeddedContext: true },
        sessionCapabilities: { list: {}, resume: {}, close: {} },
        _meta: { acpmesh: { methods: [...operations.keys()].map((name) => `_acpmesh/${name}`) } },
      },
    };
  }

  #checkTarget(context: Context): void {
    routeOf(this.#defaults, context);
    if (this.#defaults.to !== undefined) findTarget(context.node.mesh, this.#defaults.to);
  }

  #open(id: string, { cwd, mcpServers }: z.infer<typeof Opening>, { node }: Context): AcpSession {
    if (this.#sessions.size >= MAX_SESSIONS)
      throw new MeshError('too_large', `More than ${MAX_SESSIONS} sessions are open. Close some.`);
    const session = new AcpSession(id, node.tasks, this.#client, { ...this.#defaults, cwd });
    if (mcpServers?.length) session.tellLater("This editor's MCP servers are not available to agents on the mesh.");
    this.#sessions.get(id)?.detach();
    this.#sessions.set(id, session);
    return session;
  }

  async #reopen(params: unknown, context: Context, replay: boolean): Promise<object> {
    const { sessionId, ...opening } = validate(Reopening, params, 'session/load');
    const { tasks } = context.node;
    const isTask = tasks.journal.find(sessionId) || !unprompted.has(sessionId);
    if (isTask && (await locate(tasks, sessionId)) !== sessionId)
      throw new MeshError('not_found', `There is no session ${sessionId}.`);
    const session = this.#open(sessionId, opening, context);
    if (isTask) await session.rejoin(replay);
    return {};
  }

  #list({ cwd, cursor }: z.infer<typeof Listing>, { node }: Context): ListSessionsResponse {
    const { journal } = node.tasks;
    journal.flush();
    const ids = journal.store.listIds({ limit: PAGE, cwd: cwd ?? undefined, before: cursor ?? undefined });
    const sessions = ids.map((sessionId) => {
      const { task, notes } = journal.get(sessionId);
      return {
        sessionId,
        cwd: notes.cwd ?? node.config.workDir,
        title: task.title,
        updatedAt: new Date(task.updatedAt).toISOString(),
      };
    });
    return { sessions, nextCursor: ids.length === PAGE ? ids.at(-1) : undefined };
  }

  #session(id: string): AcpSession {
    const session = this.#sessions.get(id);
    if (!session) throw new MeshError('not_found', `Session ${id} is not open here. Load or resume it first.`);
    return session;
  }
}
