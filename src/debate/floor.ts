import type { ContentBlock } from '../acp/content.ts';
import { MAX_SECONDS } from '../base/limits.ts';
import type { Group, TurnOutcome } from '../tasks/group.ts';
import type { Brief } from './briefs.ts';
import type { DebateConfig } from './config.ts';
import { type DebatePlan, type Exchange, type Speaker, turnsLeft } from './plan.ts';
import { fill } from './prompts.ts';
import type { Reading } from './replies.ts';

/** The running nodes' own limit comes a little after ours. It matters only if this node is down. */
const BACKSTOP_SECONDS = 2;
/** Errors after which only a new session can go on. A debater only reads, so it is safe to ask again. */
const SESSION_LOST = ['interrupted', 'context_lost'];

export interface Request<T> {
  speaker: Speaker;
  /** Where the turns are noted. */
  exchange: Exchange;
  /** Names this exchange among the debate's. */
  name: string;
  /** The session to continue, if there is one. */
  session?: string;
  brief: Brief;
  read(text: string): Reading<T>;
  /** Whether a reply that cannot be used is worth a repair. */
  repair: boolean;
  /** Turns that must be left for what follows. */
  reserve: number;
}

export interface Reply<T> extends Pick<Exchange, 'error'> {
  state: NonNullable<Exchange['state']>;
  value?: T;
}

/** Gets replies from agents, within the debate's limits of time and turns. */
export class Floor {
  readonly #group: Group<DebatePlan>;
  readonly #config: DebateConfig;
  readonly #timer?: NodeJS.Timeout;
  #expired: boolean;

  constructor(group: Group<DebatePlan>, config: DebateConfig) {
    this.#group = group;
    this.#config = config;
    const left = group.deadline - Date.now();
    this.#expired = left <= 0;
    const expire = () => {
      this.#expired = true;
      for (const { task } of group.tasks.children(group.id)) group.tasks.cancel(task.id);
    };
    if (Number.isFinite(left)) this.#timer = setTimeout(expire, Math.max(0, left));
  }

  /** Why nobody may speak any more, if so. */
  get closed(): 'cancelled' | 'timeout' | undefined {
    if (this.#group.signal.aborted) return 'cancelled';
    return this.#expired || Date.now() >= this.#group.deadline ? 'timeout' : undefined;
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#group.tasks.release(this.#group.id);
  }

  /**
   * Asks, and asks again once each after a lost session, a denial and a reply that cannot be used.
   * Each step follows from the stored turns before it, so after a restart the same steps find them.
   */
  async ask<T>(request: Request<T>): Promise<Reply<T>> {
    const { speaker, name, brief, read } = request;
    const { prompts } = this.#config;
    const chances = new Set(['lost', 'denied', ...(request.repair ? ['repair'] : [])]);
    let session = request.session ?? name;
    let remembers = request.session !== undefined;
    let reminder: string | undefined;
    let best: Reading<T> | undefined;

    for (let step = 0; ; step++) {
      const informed = remembers && !speaker.stateless;
      const text = informed ? (reminder ?? brief.news ?? brief.whole) : [brief.whole, reminder].join('\n\n').trimEnd();
      const outcome = await this.#turn(request, step, session, [
        { type: 'text', text },
        ...this.#attachments(informed),
      ]);
      const code = outcome?.error?.code ?? '';
      remembers = true;

      if (outcome?.state === 'completed') {
        const reading = read(outcome.text);
        if (outcome.text.trim() !== '' && (!best || !reading.fault || reading.usable)) best = reading;
        if (!reading.fault || !chances.delete('repair')) return this.#reply(best, 'It gave no answer.');
        reminder = fill(prompts.repair, { fault: reading.fault, format: brief.format });
      } else if (code === 'denied' && chances.delete('denied')) {
        reminder = prompts.denied;
      } else if (SESSION_LOST.includes(code) && !best && chances.delete('lost')) {
        [session, remembers, reminder] = [`${name}-again`, false, undefined];
      } else {
        const cut = !outcome || this.closed;
        return this.#reply(best, cut ? undefined : (outcome.error?.message ?? 'Its turn was cancelled.'));
      }
    }
  }

  #reply<T>(best: Reading<T> | undefined, error: string | undefined): Reply<T> {
    if (best) return { state: 'completed', value: best.value };
    return { state: error ? 'failed' : 'cancelled', error };
  }

  /** What came with the question besides text. */
  #attachments(alreadySent: boolean): ContentBlock[] {
    return alreadySent ? [] : this.#group.turn.prompt.filter(({ type }) => type !== 'text');
  }

  /** Resolves with nothing if the turn may not be sent. */
  async #turn(
    { speaker, exchange, name, reserve }: Request<unknown>,
    step: number,
    session: string,
    prompt: ContentBlock[],
  ): Promise<TurnOutcome | undefined> {
    const group = this.#group;
    // A node that is stopping refuses turns, which is no fault of a debater's. Its next run goes on from here.
    if (group.tasks.groups.stopping) await new Promise(() => {});
    const id = `${name}-${step}`;
    if (!exchange.sent[step]) {
      if (this.closed || turnsLeft(group.plan) <= (step > 0 ? reserve : 0)) return undefined;
      exchange.sent.push({ session, turn: id });
      group.save(group.plan);
    }
    const timeout =
      group.turn.timeout && Math.min(MAX_SECONDS, (group.deadline - Date.now()) / 1000 + BACKSTOP_SECONDS);
    const child = group.send(session, speaker.on, { ...group.turn, id, prompt, timeout });
    return group.outcome(child, id, (silentMs) => silentMs >= this.#config.patience * 1000);
  }
}
