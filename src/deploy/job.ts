import * as z from 'zod';
import { abortable, within } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import type { Question } from './prompter.ts';
import type { Outcome } from './request.ts';

const ANSWER_MS = 300_000;

export const Progress = z.object({
  seq: z.int().describe('Pass it as `after` to wait for the next change'),
  rows: z.array(z.object({ name: z.string(), step: z.string(), done: z.boolean() })),
  question: z.object({ id: z.int(), kind: z.enum(['confirm', 'secret']), text: z.string() }).optional(),
});
export type Progress = z.infer<typeof Progress>;

/** What the caller of a long operation can see and do while it runs. Like a task's watcher, it pulls. */
export class Job {
  /** Set once it has started. */
  outcomes?: Promise<Outcome[]>;
  readonly #cancel = new AbortController();
  readonly signal = this.#cancel.signal;
  readonly #rows = new Map<string, Progress['rows'][number]>();
  #open?: { question: NonNullable<Progress['question']>; resolve(answer: string | undefined): void };
  #seq = 0;
  #changed = Promise.withResolvers<void>();

  report(name: string, step: string, done = false): void {
    this.#rows.set(name, { name, step, done });
    this.#touch();
  }

  async ask(question: Question, signal: AbortSignal): Promise<string | undefined> {
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    this.#open = { question: { ...question, id: this.#seq }, resolve };
    this.#touch();
    const answer = await within(ANSWER_MS, abortable(promise, signal)).catch(() => undefined);
    this.#open = undefined;
    this.#touch();
    return answer;
  }

  answer(question: number, answer: string | undefined): void {
    if (this.#open?.question.id === question) this.#open.resolve(answer);
  }

  cancel(): void {
    this.#cancel.abort(new MeshError('interrupted', 'Interrupted.'));
  }

  async progress(after: number, signal: AbortSignal): Promise<Progress> {
    if (after >= this.#seq) await abortable(this.#changed.promise, signal);
    return { seq: this.#seq, rows: [...this.#rows.values()], question: this.#open?.question };
  }

  #touch(): void {
    this.#seq++;
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
