import { codeOf, messageOf } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import type { Client } from '../client/client.ts';
import type { OpenRequest, TaskEvent } from '../tasks/task.ts';
import { confirm, describeRequest } from './ask.ts';
import { err } from './output.ts';
import type { Screen } from './screen.ts';
import { whereOf } from './task-text.ts';
import { oneLine, plain } from './text.ts';

/** Puts open permission requests to the person at the terminal, one at a time, or says how to answer them. */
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
    const allow = this.#interactive ? await this.#screen.aside(() => confirm('Allow it?', asking.signal)) : undefined;
    if (allow !== undefined) {
      await this.#client.answer({ id, request: request.id, allow }).finally(() => this.#open.delete(request.id));
    } else if (!asking.signal.aborted) {
      this.#screen.note(`  Answer with: acpmesh approve ${shortId(id)}, or: acpmesh deny ${shortId(id)}`);
    }
  }
}
