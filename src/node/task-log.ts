import type { Log } from '../base/log.ts';
import type { Tasks } from '../tasks/tasks.ts';

/** One line for each turn that ends on this node. Prompts and answers stay in the journal. */
export function logTasks(tasks: Tasks, log: Log): void {
  tasks.journal.on('failure', ({ message }) => log.error({}, message));
  tasks.journal.on('stored', ({ task }, events) => {
    for (const event of events) {
      if (event.type !== 'end' || !tasks.mesh.isSelf(task.peerId)) continue;
      const { state, error, usage } = event;
      log.info(
        { task: task.id, agent: task.agent, caller: task.caller, state, error: error?.code, ms: usage?.ms },
        'turn ended',
      );
    }
  });
}
