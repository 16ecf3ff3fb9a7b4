import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import type { PermissionOption, SessionUpdate, ToolCall } from '../../acp/content.ts';
import { answerIn, ELICIT, formOf, type Question } from '../../acp/question.ts';
import type { RpcPeer } from '../../acp/rpc-peer.ts';
import { textChunk } from '../../acp/updates.ts';

export interface AcpClient {
  rpc: RpcPeer;
  showsNotices: boolean;
  takesQuestions?: boolean;
}

/** The client's end of one session. */
export class Editor {
  readonly #client: AcpClient;
  readonly #sessionId: string;

  constructor(client: AcpClient, sessionId: string) {
    this.#client = client;
    this.#sessionId = sessionId;
  }

  drained(): Promise<void> {
    return this.#client.rpc.drained();
  }

  send(update: SessionUpdate): void {
    if (update.sessionUpdate === 'notice' && !this.#client.showsNotices) {
      // As a thought, it never becomes part of the answer.
      this.send(textChunk(`${update.title}\n`, 'agent_thought_chunk'));
    } else this.#client.rpc.notify('session/update', { sessionId: this.#sessionId, update });
  }

  notice(severity: string, title: string): void {
    this.send({ sessionUpdate: 'notice', severity, title });
  }

  get takesQuestions(): boolean {
    return this.#client.takesQuestions ?? false;
  }

  async inquire(question: Question, signal: AbortSignal): Promise<string | undefined> {
    return answerIn(await this.#client.rpc.request(ELICIT, formOf(this.#sessionId, question), signal));
  }

  /** Resolves with the chosen option, or with nothing if the client cancels. */
  async ask(
    toolCall: ToolCall,
    options: PermissionOption[],
    signal: AbortSignal,
  ): Promise<PermissionOption | undefined> {
    const params = { sessionId: this.#sessionId, toolCall, options };
    const { outcome } = await this.#client.rpc.request<RequestPermissionResponse>(
      'session/request_permission',
      params,
      signal,
    );
    return options.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId);
  }
}
