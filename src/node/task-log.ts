import type { Log } from '../base/log.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { TurnWatch } from '../tasks/turn-watch.ts';

/**
 * One line for each turn that ends on this node. A traced turn is logged from its beginning, and on every node that
 * it passes. Prompts and answers stay in the journal.
 */
export function logTasks(tasks: Tasks, turns: TurnWatch, log: Log): void {
  tasks.journal.on('failure', ({ message }) => log.error({}, message));
  turns.on('began', ({ task: { id, peer, agent, caller } }, { traceparent }) => {
    if (traceparent) log.info({ task: id, on: peer, agent, caller, traceparent }, 'turn began');
  });
  turns.on('ended', ({ task: { id, peerId, peer, agent, caller } }, { traceparent }, { state, error, usage }) => {
    if (!traceparent && !tasks.mesh.isSelf(peerId)) return;
    log.info(
      { task: id, on: peer, agent, caller, state, error: error?.code, ms: usage?.ms, traceparent },
      'turn ended',
    );
  });
}
