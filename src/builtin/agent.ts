import { realpathSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { InitializeResponse, ListSessionsResponse } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import { ContentBlock } from '../acp/content.ts';
import type { Call, RpcPeer } from '../acp/rpc-peer.ts';
import { ACP_VERSION } from '../acp/updates.ts';
import { methodNotFound } from '../acp/wire-errors.ts';
import { Launch, Workplace } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { validate } from '../base/validate.ts';
import { VERSION } from '../base/version.ts';
import { projectAt } from '../skills/places.ts';
import { TurnTerms } from '../skills/role.ts';
import { Caller, type ClientTraits } from './caller.ts';
import { mended, replay } from './history.ts';
import type { McpServer } from './mcp.ts';
import { takesImages } from './model/model.ts';
import { Session } from './session.ts';
import { type Saved, SessionStore } from './store.ts';

const MAX_SESSIONS = 1000;
const PAGE = 50;
const PRUNE_AFTER_MS = 5000;

const ours = <S extends z.ZodType>(schema: S) => z.object({ acpmesh: schema.optional() }).nullish();
const holds = (key: string) =>
  z
    .object({ [key]: z.unknown().optional() })
    .nullish()
    .catch(null);
const Pairs = z
  .array(z.object({ name: z.string(), value: z.string() }))
  .default([])
  .transform((pairs) => Object.fromEntries(pairs.map(({ name, value }) => [name, value])));

const Initialize = z.object({
  clientInfo: holds('name'),
  clientCapabilities: z.object({ session: holds('notices'), elicitation: holds('form') }).nullish(),
  _meta: ours(Launch),
});
const GivenServer = z.union([
  z.object({ type: z.literal('http'), name: z.string(), url: z.string(), headers: Pairs }),
  z
    .object({ name: z.string(), command: z.string(), args: z.array(z.string()).default([]), env: Pairs })
    .transform(({ command, args, ...rest }) => ({ ...rest, command: [command, ...args] as [string, ...string[]] })),
]);
const Named = z.object({ sessionId: z.string() });
const Opening = z.object({
  cwd: z.string(),
  mcpServers: z.array(GivenServer).max(50).default([]),
  _meta: ours(Workplace),
});
const Reopening = Opening.extend(Named.shape);
const Prompting = Named.extend({
  prompt: z.array(ContentBlock).min(1),
  _meta: ours(TurnTerms),
});
const Listing = z.object({ cwd: z.string().nullish(), cursor: z.string().nullish() });

function realDirectory(path: string): string {
  if (isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new MeshError('usage', `"${path}" is not the absolute path of a directory.`);
}

/** The agent's side of ACP. */
export class Agent {
  readonly #rpc: RpcPeer;
  readonly #sessions = new Map<string, Session>();
  readonly #given?: Launch;
  #started?: Launch & { traits: ClientTraits; store: SessionStore };

  readonly #methods: Record<string, (params: unknown, call: Call) => unknown> = {
    initialize: (params) => this.#initialize(validate(Initialize, params, 'initialize')),
    authenticate: () => ({}),
    'session/new': (params) => {
      const opening = validate(Opening, params, 'session/new');
      const state: Saved = {
        version: 1,
        id: newId(),
        cwd: opening.cwd,
        mode: 'execute',
        skills: [],
        tokens: 0,
        messages: [],
      };
      return { sessionId: state.id, ...this.#open(opening, state).options() };
    },
    'session/load': async (params) => {
      const session = await this.#reopen(params);
      for (const update of replay(session.state.messages)) session.caller.update(update);
      return session.options();
    },
    'session/resume': async (params) => (await this.#reopen(params)).options(),
    'session/list': (params) => this.#list(validate(Listing, params ?? {}, 'session/list')),
    'session/prompt': (params, { signal }) => {
      const { prompt, _meta } = validate(Prompting, params, 'session/prompt');
      return this.#session(params).prompt(prompt, _meta?.acpmesh ?? {}, signal);
    },
    'session/set_mode': (params) =>
      this.#session(params).choose('mode', validate(z.object({ modeId: z.string() }), params, 'mode').modeId),
    'session/set_config_option': (params) => {
      const { configId, value } = validate(z.object({ configId: z.string(), value: z.string() }), params, 'option');
      this.#session(params).choose(configId, value);
      return { configOptions: this.#session(params).options().configOptions };
    },
    'session/close': (params) => this.#close(this.#session(params)),
  };

  /** Without `given`, the settings come from the node, in `initialize`. */
  constructor(rpc: RpcPeer, given?: Launch) {
    this.#rpc = rpc;
    this.#given = given;
    rpc.handlers = {
      request: (method, params, call) => {
        if (!Object.hasOwn(this.#methods, method)) throw methodNotFound(method);
        return this.#methods[method]?.(params, call);
      },
      notification: (method, params) => {
        if (method === 'session/cancel') this.#sessions.get(Named.safeParse(params).data?.sessionId ?? '')?.cancel();
      },
    };
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map((session) => this.#close(session)));
  }

  get #ready() {
    if (!this.#started) throw new MeshError('usage', 'Send initialize first.');
    return this.#started;
  }

  #initialize({ clientInfo, clientCapabilities: client, _meta }: z.infer<typeof Initialize>): InitializeResponse {
    const launch = this.#given ?? _meta?.acpmesh;
    if (!launch) throw new MeshError('usage', 'The agent was given no model. Start it with: acpmesh agent');
    const store = new SessionStore(launch.home);
    const traits = {
      isNode: clientInfo?.name === 'acpmesh',
      showsNotices: Boolean(client?.session?.notices),
      takesQuestions: Boolean(client?.elicitation?.form),
    };
    this.#started = { ...launch, store, traits };
    setTimeout(() => store.prune(launch.keepDays ?? 30), PRUNE_AFTER_MS).unref();
    return {
      protocolVersion: ACP_VERSION,
      agentInfo: { name: 'acpmesh-agent', version: VERSION },
      authMethods: [],
      agentCapabilities: {
        loadSession: true,
        promptCapabilities: { image: takesImages(launch.settings.model), embeddedContext: true },
        mcpCapabilities: { http: true },
        sessionCapabilities: { list: {}, resume: {}, close: {} },
      },
    };
  }

  #open({ cwd: given, mcpServers, _meta }: z.infer<typeof Opening>, state: Saved): Session {
    const { settings, home, store, traits } = this.#ready;
    if (this.#sessions.size >= MAX_SESSIONS)
      throw new MeshError('too_large', `${MAX_SESSIONS} sessions are open. Close some.`);
    const cwd = realDirectory(given);
    const { root: top, user = '', project } = _meta?.acpmesh ?? {};
    const root = top === undefined ? cwd : realDirectory(top);
    const sources = top === undefined ? projectAt(cwd) : { root, cwd };
    const workspace = { root, cwd, sources, home, user, project: project ?? sources.root };
    const servers = new Map<string, McpServer>();
    const plain = { env: {}, headers: {}, permission: 'execute', cwd } as const;
    // Not in the workspace, whose files could choose what a command such as `npx` runs.
    for (const [name, server] of Object.entries(settings.mcpServers ?? {}))
      servers.set(name, { ...server, name, cwd: home });
    for (const server of mcpServers) servers.set(server.name, { ...plain, ...server });
    const caller = new Caller(this.#rpc, traits, state.id);
    const session = new Session({ settings, workspace, caller, store, state, servers: [...servers.values()] });
    this.#sessions.set(state.id, session);
    // After the answer, which tells the client the session's id.
    setImmediate(() => session.announceCommands());
    return session;
  }

  async #reopen(params: unknown): Promise<Session> {
    const { sessionId, ...opening } = validate(Reopening, params, 'session/load');
    const open = this.#sessions.get(sessionId);
    if (open) {
      await this.#close(open);
      open.save();
    }
    const saved = this.#ready.store.load(sessionId);
    return this.#open(opening, { ...saved, cwd: opening.cwd, messages: mended(saved.messages) });
  }

  #list({ cwd, cursor }: z.infer<typeof Listing>): ListSessionsResponse {
    const { store } = this.#ready;
    const sessions: ListSessionsResponse['sessions'] = [];
    for (const { id, updatedAt } of store.list().filter(({ updatedAt }) => !cursor || updatedAt <= Number(cursor))) {
      if (sessions.length === PAGE) return { sessions, nextCursor: String(updatedAt) };
      try {
        const { title, cwd: dir } = store.load(id);
        if (dir === (cwd ?? dir))
          sessions.push({ sessionId: id, cwd: dir, title, updatedAt: new Date(updatedAt).toISOString() });
      } catch {
        // One damaged file should not hide the others.
      }
    }
    return { sessions };
  }

  #session(params: unknown): Session {
    const { sessionId } = validate(Named, params, 'request');
    const session = this.#sessions.get(sessionId);
    if (!session) throw new MeshError('not_found', `Session ${sessionId} is not open here. Load or resume it first.`);
    return session;
  }

  #close(session: Session): Promise<void> {
    this.#sessions.delete(session.state.id);
    return session.close();
  }
}
