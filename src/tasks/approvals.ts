import type { Question } from '../acp/question.ts';
import { judge, optionFor, type Terms } from '../agents/permissions.ts';
import type { PermissionRequest } from '../agents/session.ts';
import { chosen } from '../base/choice.ts';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from './clock.ts';
import type { Answer, HostEvent, OpenRequest } from './task.ts';

const PATIENCE_MS = 24 * 3_600_000;
const MAX_OPEN = 100;

type Decision = Pick<Extract<HostEvent, { type: 'decision' }>, 'allowed' | 'reason' | 'by' | 'answer'>;

interface Waiting extends OpenRequest {
  settle(decision: Decision, option?: string): void;
}

function answerTo({ choices }: Question, { allow, text }: Answer): string | undefined {
  const answer = allow ? chosen(text ?? '', choices) : undefined;
  if (answer !== undefined || !allow) return answer;
  const wanted = choices ? `one of: ${choices.join(', ')}` : 'some text';
  throw new MeshError('usage', `The agent asked a question, and needs ${wanted}. Give it with: acpmesh answer ID TEXT`);
}

/** Settles one turn's permission requests and questions, by policy or by a person, and records each decision. */
export class Approvals {
  /** The title of the last request that was denied. */
  denied?: string;
  /** A request was denied because nobody could allow it. */
  unasked?: true;
  readonly #terms: Terms;
  readonly #clock: Pick<Clock<string>, 'pause' | 'resume'>;
  readonly #record: (event: HostEvent) => void;
  readonly #waiting = new Map<string, Waiting>();

  constructor(terms: Terms, clock: Pick<Clock<string>, 'pause' | 'resume'>, record: (event: HostEvent) => void) {
    this.#terms = terms;
    this.#clock = clock;
    this.#record = record;
  }

  /** Resolves with the option to give the agent, or with nothing to cancel its request. */
  async decide(request: PermissionRequest, signal: AbortSignal): Promise<string | undefined> {
    const { id = newId() } = request;
    const conclude = (decision: Decision, option?: string) => {
      const title = request.toolCall.title ?? request.toolCall.kind ?? 'a tool call';
      this.#record({ type: 'decision', request: id, title, ...decision, at: Date.now() });
      if (decision.reason === 'withdrawn') return undefined;
      if (!decision.allowed) this.denied = title;
      if (decision.reason === 'nobody' || decision.reason === 'cap') this.unasked = true;
      return option ?? optionFor(request.options, decision.allowed);
    };
    const verdict = judge(request, { ...this.#terms, canAsk: this.#canAsk });
    return verdict === 'ask' ? this.#wait({ ...request, id }, signal, conclude) : conclude(verdict);
  }

  /** Resolves with a person's answer. Going without one denies the agent nothing. */
  async inquire(question: Question, signal: AbortSignal): Promise<string | undefined> {
    const [id, title] = [newId(), question.text];
    const conclude = ({ answer, ...decision }: Decision) => {
      this.#record({ type: 'decision', request: id, title, ...decision, answer: answer ?? '', at: Date.now() });
      return answer;
    };
    if (this.#terms.policy === 'deny-all') return conclude({ allowed: false, reason: 'policy' });
    if (!this.#canAsk) return conclude({ allowed: false, reason: 'nobody' });
    return this.#wait({ id, toolCall: { toolCallId: id, title }, options: [], question }, signal, conclude);
  }

  get #canAsk(): boolean {
    return this.#terms.canAsk && this.#waiting.size < MAX_OPEN;
  }

  #wait<T>(
    request: OpenRequest,
    signal: AbortSignal,
    conclude: (decision: Decision, option?: string) => T,
  ): Promise<T> {
    const { id } = request;
    return new Promise((resolve) => {
      const settle = (decision: Decision, option?: string) => {
        if (!this.#waiting.delete(id)) return;
        clearTimeout(timer);
        if (this.#waiting.size === 0) this.#clock.resume();
        resolve(conclude(decision, option));
      };
      const timer = setTimeout(settle, PATIENCE_MS, { allowed: false, reason: 'nobody' });
      signal.addEventListener('abort', () => settle({ allowed: false, reason: 'withdrawn' }));
      this.#waiting.set(id, { ...request, settle });
      this.#clock.pause();
      this.#record({ type: 'request', request });
    });
  }

  /** Returns whether there was such a request to answer. */
  answer(given: Answer, by: string): boolean {
    const { request, allow, option, text } = given;
    const waiting = request === undefined ? this.#waiting.values().next().value : this.#waiting.get(request);
    if (!waiting) return false;
    if (waiting.question) {
      waiting.settle({ allowed: allow, reason: 'person', by, answer: answerTo(waiting.question, given) });
      return true;
    }
    // The words might be "no", and must not count as an approval.
    if (text !== undefined)
      throw new MeshError('usage', 'The agent asks for a permission, not an answer. Use acpmesh approve, or deny.');
    const named = waiting.options.find(({ optionId }) => optionId === option);
    if (option !== undefined && named?.kind.startsWith('allow') !== allow) {
      throw new MeshError('usage', `The request has no option "${option}" that ${allow ? 'allows' : 'denies'} it.`);
    }
    // A lasting grant would let the agent do unasked what the cap forbids.
    const lasting = allow && named && named.kind !== 'allow_once' && this.#terms.cap !== 'approve-all';
    const picked = (lasting ? undefined : option) ?? optionFor(waiting.options, allow);
    if (allow && picked === undefined) {
      throw new MeshError('conflict', 'The agent offers no way to allow this only once. Deny the request instead.');
    }
    waiting.settle({ allowed: allow, reason: 'person', by }, picked);
    return true;
  }

  withdrawAll(): void {
    for (const { settle } of this.#waiting.values()) settle({ allowed: false, reason: 'withdrawn' });
  }
}
