import type { RequestPermissionResponse } from '@agentclientprotocol/sdk';
import type { SessionUpdate, ToolCall } from '../acp/content.ts';
import { answerIn, ELICIT, formOf, type Question } from '../acp/question.ts';
import type { RpcPeer } from '../acp/rpc-peer.ts';
import { textChunk } from '../acp/updates.ts';

export interface ClientTraits {
  /** The client is an acpmesh node, which judges reads too, and for which each turn may be a task's last. */
  isNode: boolean;
  showsNotices: boolean;
  takesQuestions: boolean;
}

export type Consent = 'once' | 'session' | 'denied';

/** The ACP client, as one session sees it. */
export class Caller {
  readonly traits: ClientTraits;
  readonly #rpc: RpcPeer;
  readonly #sessionId: string;

  constructor(rpc: RpcPeer, traits: ClientTraits, sessionId: string) {
    this.#rpc = rpc;
    this.traits = traits;
    this.#sessionId = sessionId;
  }

  update(update: SessionUpdate): void {
    this.#rpc.notify('session/update', { sessionId: this.#sessionId, update });
  }

  drained(): Promise<void> {
    return this.#rpc.drained();
  }

  notice(title: string, severity: 'info' | 'warning' = 'warning'): void {
    this.update(
      this.traits.showsNotices
        ? { sessionUpdate: 'notice', severity, title }
        : textChunk(`${title}\n`, 'agent_thought_chunk'),
    );
  }

  /** Without a `scope`, the call can be allowed only once. Any answer but a clear yes is a no. */
  async permit(toolCall: ToolCall, scope: string | undefined, signal: AbortSignal): Promise<Consent> {
    const options = [
      { optionId: 'once', kind: 'allow_once', name: 'Allow once' },
      ...(scope ? [{ optionId: 'session', kind: 'allow_always', name: `Allow ${scope} for this session` }] : []),
      { optionId: 'denied', kind: 'reject_once', name: 'Deny' },
    ];
    const params = { sessionId: this.#sessionId, toolCall, options };
    const answer = await this.#rpc
      .request<Partial<RequestPermissionResponse> | null>('session/request_permission', params, signal)
      .catch(() => null);
    signal.throwIfAborted();
    const picked = answer?.outcome?.outcome === 'selected' ? answer.outcome.optionId : undefined;
    return picked === 'once' || (picked === 'session' && scope) ? picked : 'denied';
  }

  async ask(question: Question, signal: AbortSignal): Promise<string | undefined> {
    if (!this.traits.takesQuestions) return undefined;
    return answerIn(await this.#rpc.request(ELICIT, formOf(this.#sessionId, question), signal));
  }
}
