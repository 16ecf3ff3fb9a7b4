import { EventEmitter } from 'node:events';
import type { TaskRecord } from './record.ts';
import type { End, TaskEvent } from './task.ts';
import type { Tasks } from './tasks.ts';

/** What is known of a turn that has not ended. */
export interface WatchedTurn {
  traceparent?: string;
  /** Unknown for a turn that was sent before the node last started. */
  sentAt?: number;
  beganAt?: number;
}

interface Watched {
  turns: Map<string, WatchedTurn>;
  /** The running turn, until its first text. */
  silent?: WatchedTurn;
}

interface Milestones {
  began: [TaskRecord, WatchedTurn];
  spoke: [TaskRecord, WatchedTurn];
  ended: [TaskRecord, WatchedTurn, End];
}

/** The milestones of every turn, as its events are stored. It reads nothing back, and writes nothing. */
export class TurnWatch extends EventEmitter<Milestones> {
  readonly #watched = new WeakMap<TaskRecord, Watched>();

  constructor(tasks: Tasks) {
    super();
    const { journal } = tasks;
    for (const record of tasks.open()) {
      for (const { id } of record.pending) {
        this.#of(record).turns.set(id, { traceparent: journal.turn(record.task.id, id).traceparent });
      }
    }
    journal.on('stored', (record, events) => {
      const watched = this.#of(record);
      for (const event of events) this.#see(record, watched, event);
    });
  }

  #see(record: TaskRecord, watched: Watched, event: TaskEvent): void {
    if (event.type === 'update') {
      if (!watched.silent || event.update.sessionUpdate !== 'agent_message_chunk') return;
      this.emit('spoke', record, watched.silent);
      watched.silent = undefined;
    } else if (event.type === 'prompt') {
      watched.turns.set(event.turn.id, { traceparent: event.turn.traceparent, sentAt: event.at });
    } else if (event.type === 'begin') {
      watched.silent = Object.assign(watched.turns.get(event.turn) ?? {}, { beganAt: event.at });
      this.emit('began', record, watched.silent);
    } else if (event.type === 'end') {
      const turn = watched.turns.get(event.turn);
      watched.turns.delete(event.turn);
      if (watched.silent === turn) watched.silent = undefined;
      if (turn) this.emit('ended', record, turn, event);
    }
  }

  #of(record: TaskRecord): Watched {
    const watched = this.#watched.get(record) ?? { turns: new Map() };
    this.#watched.set(record, watched);
    return watched;
  }
}
