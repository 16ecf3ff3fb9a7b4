import type { PromptResponse, RequestPermissionResponse, StopReason } from '@agentclientprotocol/sdk';
import type * as z from 'zod';
import type { ContentBlock, SessionUpdate } from '../../acp/content.ts';
import type { RpcPeer } from '../../acp/rpc-peer.ts';
import { textChunk } from '../../acp/updates.ts';
import { ignore } from '../../base/async.ts';
import { MeshError } from '../../base/errors.ts';
import { newId } from '../../base/ids.ts';
import type { Batch, Ending, OpenRequest, TaskEvent } from '../../tasks/task.ts';
import type { Tasks } from '../../tasks/tasks.ts';
import { WorkspaceOptions } from '../carrying.ts';
import { delegate, followUp, Routing } from '../delegation.ts';
import type { Context } from '../operation.ts';
import { TurnOptions } from '../turn-options.ts';

export const SessionDefaults = Routing.extend(TurnOptions.omit({ ask: true }).shape).extend(
  WorkspaceOptions.pick({ workspace: true, dir: true }).shape,
);
export type SessionDefaults = z.infer<typeof SessionDefaults>;

export interface AcpClient {
  rpc: RpcPeer;
  showsNotices: boolean;
}

const STOP_REASONS: StopReason[] = ['end_turn', 'max_tokens', 'max_turn_requests', 'refusal'];

function responseFor({ state, stopReason, error }: Ending): PromptResponse {
  if (state === 'cancelled') return { stopReason: 'cancelled' };
  if (error && error.code !== 'denied') throw MeshError.from(error);
  return { stopReason: STOP_REASONS.find((known) => known === stopReason) ?? 'end_turn' };
}

/** Shows one task to one ACP client. It reads the journal at the client's pace, so a slow client costs no memory. */
export class AcpSession {
  readonly id: string;
  readonly #tasks: Tasks;
  readonly #client: AcpClient;
  readonly #options: SessionDefaults & { cwd: string };
  /** This client's prompts that have not ended. */
  readonly #turns = new Map<string, (end: Ending) => void>();
  readonly #asking = new Map<string, AbortController>();
  #unwatch?: () => void;
  #submitted: Promise<unknown> = Promise.resolve();
  #later: string[] = [];
  #cursor = 0;
  #pumping?: Promise<void>;
  #detached = false;

  constructor(id: string, tasks: Tasks, client: AcpClient, options: SessionDefaults & { cwd: string }) {
    this.id = id;
    this.#tasks = tasks;
    this.#client = client;
    this.#options = options;
  }

  /** For what must be said before the client knows the session's id. */
  tellLater(message: string): void {
    this.#later.push(message);
  }

  async prompt(prompt: ContentBlock[], context: Context): Promise<PromptResponse> {
    const turn = newId();
    const input = { ...this.#options, id: this.id, turn, prompt, ask: true };
    const ended = new Promise<Ending>((resolve) => this.#turns.set(turn, resolve));
    for (const message of this.#later.splice(0)) this.#notice('info', message);
    this.#watch();
    // In order, since only the first may start the task.
    const submitted = this.#submitted.then(() => {
      return this.#tasks.journal.find(this.id) ? followUp(this.id, input, context) : delegate(input, context);
    });
    this.#submitted = submitted.catch(() => this.#turns.delete(turn));
    await submitted;
    return responseFor(await ended);
  }

  async cancel(): Promise<void> {
    const turns = [...this.#turns.keys()];
    await this.#submitted;
    const record = this.#tasks.journal.find(this.id);
    if (!record) return;
    this.#tasks.cancel(this.id, { turns: turns.length > 0 ? turns : undefined, keep: true });
    // The peer is told when it returns. The client should not have to wait for that.
    if (record.unreachable) this.#abandon();
  }

  async close(): Promise<void> {
    if (this.#turns.size > 0) await this.cancel();
    if (this.#tasks.journal.find(this.id)) this.#tasks.release(this.id);
    this.detach();
  }

  /** Continues with a task that exists, and goes on showing it if it is still running. */
  async rejoin(replay: boolean): Promise<void> {
    await this.#tasks.refresh(this.id);
    const { seq } = this.#tasks.journal.get(this.id);
    if (!replay) this.#cursor = seq;
    this.#watch();
    await this.#pump();
    this.#askOpenRequests();
  }

  detach(): void {
    this.#detached = true;
    this.#unwatch?.();
    this.#abandon();
  }

  #abandon(): void {
    for (const resolve of this.#turns.values()) resolve({ state: 'cancelled' });
    for (const asking of this.#asking.values()) asking.abort();
    this.#turns.clear();
  }

  #watch(): void {
    this.#unwatch ??= this.#tasks.journal.watch(this.id, () => void this.#pump());
  }

  #pump(): Promise<void> {
    this.#pumping ??= this.#drain();
    return this.#pumping;
  }

  async #drain(): Promise<void> {
    for (;;) {
      await this.#client.rpc.drained();
      const { journal } = this.#tasks;
      const batch: Batch | undefined =
        this.#detached || !journal.find(this.id) ? undefined : journal.batch(this.id, this.#cursor);
      if (!batch?.events.length) break;
      this.#cursor = batch.last;
      for (const event of batch.events) this.#show(event);
    }
    this.#pumping = undefined;
  }

  #show(event: TaskEvent): void {
    switch (event.type) {
      case 'update':
        if (event.update.sessionUpdate !== 'notice' || this.#client.showsNotices) this.#send(event.update);
        else this.#notice('info', String(event.update.title));
        break;
      case 'prompt':
        if (this.#turns.has(event.turn.id)) break;
        for (const content of event.turn.prompt) this.#send({ sessionUpdate: 'user_message_chunk', content });
        break;
      case 'request':
        this.#askOpenRequests();
        break;
      case 'decision':
        this.#asking.get(event.request)?.abort();
        if (event.reason === 'cap') this.#notice('warning', `The running node does not allow this: ${event.title}`);
        break;
      case 'notice':
        this.#notice(event.level, event.message);
        break;
      case 'link':
        // An answer given while the link was down was lost, so the request is put again.
        if (event.up) this.#askOpenRequests();
        else if (this.#turns.size > 0)
          this.#notice('warning', 'The running node is unreachable. Waiting for it to return.');
        break;
      case 'end':
        if (event.error?.code === 'denied') this.#notice('warning', event.error.message);
        this.#turns.get(event.turn)?.(event);
        this.#turns.delete(event.turn);
        break;
    }
  }

  #askOpenRequests(): void {
    for (const request of this.#tasks.journal.find(this.id)?.task.requests ?? []) this.#ask(request);
  }

  #ask({ id: request, toolCall, options }: OpenRequest): void {
    if (this.#asking.has(request) || this.#detached) return;
    const asking = new AbortController();
    this.#asking.set(request, asking);
    const relay = async () => {
      const params = { sessionId: this.id, toolCall, options };
      const { outcome } = await this.#client.rpc.request<RequestPermissionResponse>(
        'session/request_permission',
        params,
        asking.signal,
      );
      const chosen = options.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId);
      const answer = { request, allow: chosen?.kind.startsWith('allow') ?? false, option: chosen?.optionId };
      await this.#tasks.answer(this.id, answer, this.#tasks.mesh.nameOf(this.#tasks.mesh.id));
    };
    // A request that this client fails to answer stays open for `approve` and `deny`.
    void relay()
      .catch(ignore)
      .finally(() => this.#asking.delete(request));
  }

  /** Where notices are not supported they go as thoughts, so that they never become part of the answer. */
  #notice(severity: string, title: string): void {
    this.#send(
      this.#client.showsNotices
        ? { sessionUpdate: 'notice', severity, title }
        : textChunk(`${title}\n`, 'agent_thought_chunk'),
    );
  }

  #send(update: SessionUpdate): void {
    this.#client.rpc.notify('session/update', { sessionId: this.id, update });
  }
}
