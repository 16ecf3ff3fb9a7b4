import PQueue from 'p-queue';

export interface Question {
  kind: 'confirm' | 'secret';
  text: string;
}

/** Resolves with the answer, which is "yes" for a confirmation, or with nothing. */
export type Ask = (question: Question, signal: AbortSignal) => Promise<string | undefined>;

/** Asks one question at a time, and remembers the answers, so that ten hosts need one passphrase. */
export class Prompter {
  readonly #ask?: Ask;
  readonly #answers: Map<string, string>;
  readonly #queue = new PQueue({ concurrency: 1 });

  constructor(ask?: Ask, answers = new Map<string, string>()) {
    this.#ask = ask;
    this.#answers = answers;
  }

  /** One with the same memory, that asks nobody. */
  unattended(): Prompter {
    return new Prompter(undefined, this.#answers);
  }

  /** `rejected` is an answer that did not work. */
  ask(question: Question, signal: AbortSignal, rejected?: string): Promise<string | undefined> {
    return this.#queue.add(async () => {
      const known = this.#answers.get(question.text);
      if (known !== undefined && known !== rejected) return known;
      const answer = signal.aborted ? undefined : await this.#ask?.(question, signal);
      if (answer !== undefined) this.#answers.set(question.text, answer);
      return answer;
    });
  }
}
