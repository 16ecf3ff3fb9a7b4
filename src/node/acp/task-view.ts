import type { SessionUpdate } from '../../acp/content.ts';
import { localized, relocated } from '../../acp/links.ts';
import { ignore } from '../../base/async.ts';
import type { Answer, Ending, OpenRequest, TaskEvent } from '../../tasks/task.ts';
import type { Tasks } from '../../tasks/tasks.ts';
import type { Editor } from './client.ts';

export interface Viewer {
  editor: Editor;
  /** The root of the task's working tree, as the editor spells it. */
  rootOf(id: string): string | undefined;
  /** Returns what to send in place of one of the agent's updates, if anything. */
  adapt(update: SessionUpdate): SessionUpdate | undefined;
}

/** Shows one task to one ACP client. It reads the journal at the client's pace, so a slow client costs no memory. */
export class TaskView {
  readonly id: string;
  readonly #tasks: Tasks;
  readonly #viewer: Viewer;
  /** This client's prompts that have not ended. */
  readonly #turns = new Map<string, (end: Ending) => void>();
  readonly #asking = new Map<string, AbortController>();
  readonly #unwatch: () => void;
  #roots?: { from: string; to: string };
  #cursor = 0;
  /** Events up to this one are not sent. */
  #skipped = 0;
  #pumping?: Promise<void>;
  #detached = false;

  constructor(id: string, tasks: Tasks, viewer: Viewer) {
    this.id = id;
    this.#tasks = tasks;
    this.#viewer = viewer;
    this.#unwatch = tasks.journal.watch(id, () => void this.#pump());
  }

  /** Resolves once the turn has ended and all of it has been shown. `submit` adds it to the task. */
  async follow(turn: string, submit: () => Promise<unknown>): Promise<Ending> {
    const ended = new Promise<Ending>((resolve) => this.#turns.set(turn, resolve));
    try {
      await submit();
      return await ended;
    } finally {
      this.#turns.delete(turn);
    }
  }

  /** Cancels this client's turns, or if it has none, any that are open. */
  cancel(): void {
    const record = this.#tasks.journal.find(this.id);
    if (!record) return;
    this.#tasks.cancel(this.id, { turns: this.#turns.size > 0 ? [...this.#turns.keys()] : undefined, keep: true });
    // The peer is told when it returns. The client should not have to wait for that.
    if (record.unreachable) this.#abandon();
  }

  /** Continues with a task that exists, and goes on showing it if it is still running. */
  async rejoin(replay: boolean): Promise<void> {
    const { answerAfter, seq } = this.#tasks.journal.get(this.id);
    // The latest turn is read in any case, since it says where the agent is.
    if (!replay) [this.#cursor, this.#skipped] = [answerAfter, seq];
    await this.#tasks.refresh(this.id);
    await this.#pump();
    this.#askOpenRequests();
  }

  detach(): void {
    this.#detached = true;
    this.#unwatch();
    this.#abandon();
  }

  #abandon(): void {
    for (const resolve of this.#turns.values()) resolve({ state: 'cancelled' });
    for (const asking of this.#asking.values()) asking.abort();
  }

  #pump(): Promise<void> {
    this.#pumping ??= this.#drain();
    return this.#pumping;
  }

  async #drain(): Promise<void> {
    const { journal } = this.#tasks;
    for (;;) {
      await this.#viewer.editor.drained();
      const events = this.#detached || !journal.find(this.id) ? [] : journal.batch(this.id, this.#cursor).events;
      if (events.length === 0) break;
      for (const event of events) if (++this.#cursor > this.#skipped || event.type === 'entered') this.#show(event);
    }
    this.#pumping = undefined;
  }

  #show(event: TaskEvent): void {
    const { editor, rootOf, adapt } = this.#viewer;
    switch (event.type) {
      case 'update': {
        const update = adapt(event.update);
        if (update) editor.send(this.#relocated(update));
        break;
      }
      case 'entered': {
        const to = rootOf(this.id);
        this.#roots = to === undefined ? undefined : { from: event.root, to };
        break;
      }
      case 'prompt':
        if (this.#turns.has(event.turn.id)) break;
        for (const content of localized(event.turn.prompt, rootOf(this.id) ?? '/'))
          editor.send({ sessionUpdate: 'user_message_chunk', content });
        break;
      case 'request':
        this.#askOpenRequests();
        break;
      case 'decision':
        this.#asking.get(event.request)?.abort();
        if (event.reason === 'cap') editor.notice('warning', `The running node does not allow this: ${event.title}`);
        break;
      case 'notice':
        editor.notice(event.level, event.message);
        break;
      case 'link':
        // An answer given while the link was down was lost, so the request is put again.
        if (event.up) this.#askOpenRequests();
        else if (this.#turns.size > 0)
          editor.notice('warning', 'The running node is unreachable. Waiting for it to return.');
        break;
      case 'end':
        if (event.error?.code === 'denied') editor.notice('warning', event.error.message);
        this.#turns.get(event.turn)?.(event);
        break;
    }
  }

  #relocated<T>(value: T): T {
    return this.#roots ? relocated(value, this.#roots.from, this.#roots.to) : value;
  }

  #askOpenRequests(): void {
    for (const request of this.#tasks.journal.find(this.id)?.task.requests ?? []) this.#ask(request);
  }

  #ask(request: OpenRequest): void {
    const { editor } = this.#viewer;
    const isForOthers = request.question && !editor.takesQuestions && this.#turns.size === 0;
    if (this.#asking.has(request.id) || this.#detached || isForOthers) return;
    const asking = new AbortController();
    const { mesh } = this.#tasks;
    this.#asking.set(request.id, asking);
    // A request that this client fails to answer stays open for `approve` and `deny`.
    void this.#answerTo(request, asking.signal)
      .then((answer) => this.#tasks.answer(this.id, { request: request.id, ...answer }, mesh.nameOf(mesh.id)))
      .catch(ignore)
      .finally(() => this.#asking.delete(request.id));
  }

  async #answerTo({ id, toolCall, options, question, from }: OpenRequest, signal: AbortSignal): Promise<Answer> {
    const { editor } = this.#viewer;
    if (question) {
      // A client without forms skips the question, which the agent can then ask in its answer.
      const text = editor.takesQuestions ? await editor.inquire(question, signal) : undefined;
      return { allow: Boolean(text?.trim()), text };
    }
    const call = from ? { ...toolCall, toolCallId: id, title: `${from}: ${toolCall.title}` } : toolCall;
    const chosen = await editor.ask(this.#relocated(call), options, signal);
    return { allow: chosen?.kind.startsWith('allow') ?? false, option: chosen?.optionId };
  }
}
