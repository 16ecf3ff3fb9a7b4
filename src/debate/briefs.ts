import { type DebatePlan, positionOf, type Round, type Seat } from './plan.ts';
import { fill, type Prompts } from './prompts.ts';
import type { Power } from './replies.ts';
import type { Position } from './schema.ts';
import { changesOf } from './scoring.ts';

/** What to say to get one reply. */
export interface Brief {
  /** For a session that knows nothing yet. */
  whole: string;
  /** For one that remembers the earlier rounds. */
  news?: string;
  format: string;
}

/**
 * An agent's words as one quoted line. Wide forms stand in for what could close the material,
 * or pass for the reader's own block if it were repeated.
 */
const quote = (text: string) =>
  JSON.stringify(text)
    .replaceAll('{', '｛')
    .replace(/<(?=\s*\/?\s*(material|question))/gi, '＜');

function lines({ answer, reason, evidence }: Position): string[] {
  if (answer === undefined) return [`  gave no readable answer, and wrote: ${quote(reason)}`];
  return [
    `  holds: ${quote(answer)}`,
    `  because: ${quote(reason)}`,
    ...evidence.map((one) => `  cites: ${quote(one)}`),
  ];
}

/** Fills the prompts from a debate's record. */
export class Briefs {
  readonly #plan: DebatePlan;
  readonly #question: string;
  readonly #prompts: Prompts;

  constructor(plan: DebatePlan, question: string, prompts: Prompts) {
    this.#plan = plan;
    this.#question = question;
    this.#prompts = prompts;
  }

  debater({ label, stance }: Seat, round: number, read: string[]): Brief {
    const prompts = this.#prompts;
    const format = this.#format(prompts.positionFormat);
    const viewpoint = stance ? fill(prompts.stance, { stance }) : '';
    const opening = fill(prompts.opening, { label, question: this.#question, stance: viewpoint, format });
    const own = positionOf(this.#plan, label, round);
    if (!own) return { whole: opening, format };

    const positions = [...read.flatMap((other) => this.#position(other, round)), ...this.#focus(round)].join('\n');
    const rebuttal = fill(prompts.rebuttal, { round, rounds: this.#plan.maxRounds, positions });
    return {
      whole: fill(prompts.recap, { opening, position: lines(own).join('\n'), rebuttal }),
      news: rebuttal,
      format,
    };
  }

  /** The moderator starts afresh each time, so it is also told how each position has moved. */
  moderator({ number: round }: Round, order: string[], power: Power): Brief {
    const { moderator, verdictFormat, focusFormat, reviewFormat } = this.#prompts;
    const format = this.#format({ end: verdictFormat, continue: focusFormat, either: reviewFormat }[power]);
    const switches = changesOf(this.#plan);
    const moves = (label: string) =>
      switches
        .filter((change) => change.label === label)
        .map(({ from, round, why }) => `  left ${quote(from)} in round ${round}: ${why ? quote(why) : 'no reason'}`);
    const positions = order.flatMap((label) => [...this.#position(label, round + 1), ...moves(label)]);
    const values = { round, rounds: this.#plan.maxRounds, question: this.#question, format };
    return {
      whole: fill(moderator, { ...values, positions: [...positions, ...this.#focus(round)].join('\n') }),
      format,
    };
  }

  #position(label: string, before: number): string[] {
    const position = positionOf(this.#plan, label, before);
    return position ? [`Debater ${label}`, ...lines(position)] : [];
  }

  #focus(round: number): string[] {
    const focus = this.#plan.rounds[round - 2]?.moderation?.ruling?.focus;
    return focus ? [`The moderator's point for this round to settle: ${quote(focus)}`] : [];
  }

  #format(template: string): string {
    const { choices } = this.#plan;
    const { fixedAnswer, freeAnswer } = this.#prompts;
    return fill(template, { answer: choices ? fill(fixedAnswer, { choices: JSON.stringify(choices) }) : freeAnswer });
  }
}
