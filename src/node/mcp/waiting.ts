import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  type ElicitResult,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  SdkError,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import * as z from 'zod';
import { describeCall } from '../../acp/describe.ts';
import { ignore } from '../../base/async.ts';
import { MAX_SECONDS } from '../../base/limits.ts';
import type { OpenRequest } from '../../tasks/task.ts';
import type { Started } from '../delegation.ts';
import type { ShownTask } from '../shown-task.ts';
import { hasEnded, reportOf } from './report.ts';
import type { Invoke } from './terms.ts';

/** Most hosts give up on a call after 60 s. */
export const WAIT_SECONDS = 45;
const PROGRESS_SECONDS = 2;
/** The official client stops after ten rounds of questions, and the model would never learn the task's id. */
const MOST_ROUNDS = 8;

const Resumed = z.object({ id: z.string(), request: z.string(), rounds: z.int() });
type Resumed = z.infer<typeof Resumed>;

export type Outcome = CallToolResult | InputRequiredResult;

export interface Wait {
  /** Starts the work, or names it. Not called when the host comes back with its user's answer. */
  begin(): Promise<Pick<Started, 'id' | 'notices'> & { turn?: string }>;
  seconds?: number;
  offset?: number;
}

function formFor({ peer, agent }: ShownTask, request: OpenRequest): ElicitRequestFormParams {
  const who = request.from ?? `${peer}/${agent}`;
  if (request.question) {
    const { text, choices } = request.question;
    const answer = choices ? { type: 'string' as const, enum: choices } : { type: 'string' as const };
    return {
      message: `${who} asks: ${text}`,
      requestedSchema: { type: 'object', properties: { answer }, required: ['answer'] },
    };
  }
  // A host that accepts every form unseen does not tick the box.
  const allow = { type: 'boolean', title: 'Allow this once' } as const;
  return {
    message: `${who} asks for permission: ${describeCall(request.toolCall)}`,
    requestedSchema: { type: 'object', properties: { allow }, required: ['allow'] },
  };
}

/** Waits for tasks on behalf of one MCP host, and puts their requests to its user. */
export class Waiter {
  readonly #invoke: Invoke;
  readonly #server: Server;
  /** A hosted agent's requests go to its own caller. */
  readonly #hosted: boolean;
  readonly #asked = new Map<string, AbortController>();

  constructor(invoke: Invoke, server: Server, hosted: boolean) {
    this.#invoke = invoke;
    this.#server = server;
    this.#hosted = hosted;
  }

  async run({ begin, seconds = WAIT_SECONDS, offset }: Wait, context: ServerContext): Promise<Outcome> {
    const deadline = Date.now() + seconds * 1000;
    const resumed = await this.#resume(context);
    const { id, turn, notices } = resumed ? { id: resumed.id } : await begin();
    const { signal, _meta } = context.mcpReq;
    // A request that was open before this call is no news, and must not make the model poll.
    let stale = turn === undefined && !resumed;
    let waiting = false;
    try {
      for (let progress = 1; ; progress++) {
        const timeout = stale ? 0 : Math.max(0, Math.min(PROGRESS_SECONDS, (deadline - Date.now()) / 1000));
        const task: ShownTask = await this.#invoke('wait', { id, timeout, orWaiting: !waiting }, signal);
        const turnedWaiting = task.state === 'waiting' && !waiting && !stale;
        [waiting, stale] = [task.state === 'waiting', false];
        const asking = this.#hosted || this.#ask(task, context, resumed);
        if (typeof asking === 'object') return asking;
        if (hasEnded(task) || Date.now() >= deadline || (turnedWaiting && !asking))
          return reportOf(task, offset, notices);
        if (_meta?.progressToken === undefined) continue;
        const message = `${task.state}: ${task.text.trimEnd().slice(-100).toWellFormed()}`;
        const params = { progressToken: _meta.progressToken, progress, message };
        await context.mcpReq.notify({ method: 'notifications/progress', params }).catch(ignore);
      }
    } catch (error) {
      // A host that merely quits leaves the task running. Over stateless HTTP, closing the request is how one cancels.
      const cancelled = !(signal.reason instanceof SdkError) || (context.http && context.mcpReq.envelope);
      if (signal.aborted && turn !== undefined && cancelled) await this.#invoke('cancel', { id, turn }).catch(ignore);
      throw error;
    }
  }

  /** Returns whether the user is being asked, or the question that a stateless host must come back from. */
  #ask(task: ShownTask, { mcpReq }: ServerContext, resumed?: Resumed): boolean | InputRequiredResult {
    const { id, requests } = task;
    const stateless = Object(mcpReq.envelope)[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities | undefined;
    const { elicitation } = stateless ?? this.#server.getClientCapabilities() ?? {};
    if (!elicitation || (elicitation.url && !elicitation.form)) return false;

    if (stateless) {
      const [request] = requests;
      const rounds = (resumed?.rounds ?? 0) + 1;
      if (!request || request.id === resumed?.request || rounds > MOST_ROUNDS) return false;
      return inputRequired({
        inputRequests: { answer: inputRequired.elicit(formFor(task, request)) },
        requestState: JSON.stringify({ id, request: request.id, rounds } satisfies Resumed),
      });
    }
    const open = new Map(requests.map((request) => [`${id}/${request.id}`, request]));
    for (const [key, asking] of this.#asked) {
      if (!key.startsWith(`${id}/`) || open.has(key)) continue;
      asking.abort();
      this.#asked.delete(key);
    }
    for (const [key, request] of open) {
      if (this.#asked.has(key)) continue;
      const asking = new AbortController();
      this.#asked.set(key, asking);
      // The question outlasts this call, so it is not tied to it.
      this.#server
        .elicitInput(formFor(task, request), { signal: asking.signal, timeout: MAX_SECONDS * 1000 })
        .then((reply) => this.#answer(id, request.id, reply))
        .catch(ignore);
    }
    return true;
  }

  async #resume({ mcpReq }: ServerContext): Promise<Resumed | undefined> {
    const state = mcpReq.requestState<string>();
    if (state === undefined) return undefined;
    const resumed = Resumed.parse(JSON.parse(state));
    const reply = inputResponse(mcpReq.inputResponses, 'answer');
    if (reply.kind === 'elicit' && !this.#hosted) await this.#answer(resumed.id, resumed.request, reply).catch(ignore);
    return resumed;
  }

  /** A form that was dismissed leaves the request open for `approve`. */
  async #answer(
    id: string,
    request: string,
    reply: { action: ElicitResult['action']; content?: Record<string, unknown> },
  ) {
    if (reply.action === 'cancel') return;
    const { allow, answer } = (reply.action === 'accept' && reply.content) || {};
    const text = typeof answer === 'string' ? answer : undefined;
    await this.#invoke('answer', { id, request, allow: allow === true || Boolean(text), text });
  }
}
