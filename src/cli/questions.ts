import { chosen } from '../base/choice.ts';
import { codeOf, messageOf } from '../base/errors.ts';
import type { Client } from '../client/client.ts';
import type { Answer, OpenRequest, TaskEvent } from '../tasks/task.ts';
import { answerHint, askLine, confirm, describeRequest, isYes } from './ask.ts';
import { err } from './output.ts';
import type { Screen } from './screen.ts';
import { whereOf } from './task-text.ts';
import { oneLine, plain } from './text.ts';

async function answerQuestion(choices: string[] | undefined, signal: AbortSignal): Promise<Answer | undefined> {
  for (;;) {
    const line = await askLine(
      `${err.bold(choices ? `Choose 1-${choices.length}` : 'Your answer')} (Enter skips):`,
      signal,
    );
    if (!line) return line === undefined ? undefined : { allow: false };
    if (chosen(line, choices)) return { allow: true, text: line };
  }
}

async function ask({ question, options }: OpenRequest, signal: AbortSignal): Promise<Answer | undefined> {
  if (question) return answerQuestion(question.choices, signal);
  // The built-in agent's. Other agents write an "always" into their settings, where it outlasts the task.
  const lasting = options.find(({ optionId, kind }) => optionId === 'session' && kind === 'allow_always');
  if (!lasting) return confirm('Allow it?', signal).then((allow) => (allow === undefined ? undefined : { allow }));
  const line = await askLine(`${err.bold('Allow it?')} ${err.dim(`(a: ${oneLine(lasting.name)})`)} [y/a/N]`, signal);
  if (line === undefined) return undefined;
  return /^a$/i.test(line) ? { allow: true, option: lasting.optionId } : { allow: isYes(line) };
}

/** Puts open permission requests and questions to the person at the terminal, one at a time, or says how to answer them. */
export class Questions {
  readonly #client: Client;
  readonly #screen: Screen;
  readonly #interactive: boolean;
  readonly #open = new Map<string, AbortController>();
  #queue = Promise.resolve();

  constructor(client: Client, screen: Screen, interactive: boolean) {
    this.#client = client;
    this.#screen = screen;
    this.#interactive = interactive;
  }

  event(id: string, event: TaskEvent): void {
    if (event.type === 'decision') this.#open.get(event.request)?.abort();
    // An answer given while the link was down was lost, so the request is put again.
    if (event.type === 'request' || (event.type === 'link' && event.up)) this.check(id);
  }

  check(id: string): void {
    this.#queue = this.#queue
      .then(async () => {
        const task = await this.#client.show({ id });
        for (const request of task.requests)
          if (!this.#open.has(request.id)) await this.#put(id, whereOf(task), request);
      })
      .catch((error: unknown) => {
        if (codeOf(error) !== 'conflict') this.#screen.note(err.yellow(plain(messageOf(error))));
      });
  }

  close(): void {
    for (const asking of this.#open.values()) asking.abort();
  }

  async #put(id: string, where: string, request: OpenRequest): Promise<void> {
    const asking = new AbortController();
    this.#open.set(request.id, asking);
    this.#screen.note(`${err.yellow('?')} ${oneLine(request.from ?? where)} asks: ${describeRequest(request)}`);
    const answer = this.#interactive ? await this.#screen.aside(() => ask(request, asking.signal)) : undefined;
    if (answer) {
      await this.#client.answer({ id, request: request.id, ...answer }).finally(() => this.#open.delete(request.id));
    } else if (!asking.signal.aborted) {
      this.#screen.note(`  ${answerHint(id, request)}`);
    }
  }
}
