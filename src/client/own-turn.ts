import { chunkText } from '../acp/updates.ts';
import type { End, Task, TaskEvent } from '../tasks/task.ts';

/** Picks one turn out of a task's events, since others may run before it and after it. */
export class OwnTurn {
  readonly #turn?: string;
  #begun: boolean;
  #text = '';
  #end?: End;

  /** Without a turn, every event is of concern. */
  constructor(turn: string | undefined) {
    this.#turn = turn;
    this.#begun = turn === undefined;
  }

  get ended(): boolean {
    return this.#end !== undefined;
  }

  /** Takes note of an event, and returns false if it is another turn's output. */
  concerns(event: TaskEvent): boolean {
    if (this.#turn === undefined) return true;
    if (event.type === 'begin' && event.turn === this.#turn) this.#begun = true;
    if (event.type === 'end' && event.turn === this.#turn) this.#end = event;
    if (event.type === 'moved') this.#text = '';
    if (event.type !== 'update') return true;
    if (this.#begun) this.#text += chunkText(event.update) ?? '';
    return this.#begun;
  }

  /** The task as it stood when the turn ended. */
  result<T extends Task>(task: T): T {
    if (!this.#end) return task;
    const { state, stopReason, error, empty, unasked } = this.#end;
    return { ...task, state, stopReason, error, empty, unasked, text: this.#text };
  }
}
