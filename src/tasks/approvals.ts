import { judge, optionFor, type Terms } from '../agents/permissions.ts';
import type { PermissionRequest } from '../agents/session.ts';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { Clock } from './clock.ts';
import type { Answer, HostEvent } from './task.ts';

const PATIENCE_MS = 24 * 3_600_000;
const MAX_OPEN = 100;

type Decision = Pick<Extract<HostEvent, { type: 'decision' }>, 'allowed' | 'reason' | 'by'>;

interface Waiting extends PermissionRequest {
  settle(decision: Decision, option?: string): void;
}

/** Settles one turn's permission requests, by policy or by a person, and records each decision. */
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
    const id = newId();
    const conclude = (decision: Decision, option?: string) => {
      const title = request.toolCall.title ?? request.toolCall.kind ?? 'a tool call';
      this.#record({ type: 'decision', request: id, title, ...decision, at: Date.now() });
      if (decision.reason === 'withdrawn') return undefined;
      if (!decision.allowed) this.denied = title;
      if (decision.reason === 'nobody' || decision.reason === 'cap') this.unasked = true;
      return option ?? optionFor(request.options, decision.allowed);
    };
    const verdict = judge(request, { ...this.#terms, canAsk: this.#terms.canAsk && this.#waiting.size < MAX_OPEN });
    if (verdict !== 'ask') return conclude(verdict);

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
      this.#record({ type: 'request', request: { id, ...request } });
    });
  }

  /** Returns whether there was such a request to answer. */
  answer({ request, allow, option }: Answer, by: string): boolean {
    const waiting = request === undefined ? this.#waiting.values().next().value : this.#waiting.get(request);
    if (!waiting) return false;
    const chosen = waiting.options.find(({ optionId }) => optionId === option);
    if (option !== undefined && chosen?.kind.startsWith('allow') !== allow) {
      throw new MeshError('usage', `The request has no option "${option}" that ${allow ? 'allows' : 'denies'} it.`);
    }
    // A lasting grant would let the agent do unasked what the cap forbids.
    const lasting = allow && chosen && chosen.kind !== 'allow_once' && this.#terms.cap !== 'approve-all';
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
