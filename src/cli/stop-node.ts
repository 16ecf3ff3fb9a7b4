import { poll } from '../base/async.ts';
import { count } from '../base/figures.ts';
import { isAlive } from '../base/process-table.ts';
import { connect } from '../client/client.ts';
import { note } from './output.ts';

/** Resolves once the node's process is gone. */
export async function stopNode(grace: number | 'wait' | undefined): Promise<void> {
  const { pid, running, waiting } = await (await connect()).stop({ grace });
  if (running > 0 && grace !== 0)
    note(`Waiting for ${count(running, 'running turn')}. To interrupt: acpmesh down --now`);
  if (waiting > 0) {
    const verb = grace === 'wait' ? 'Waiting for' : 'Interrupting';
    note(`${verb} ${count(waiting, 'turn')} with an open permission request.`);
  }
  await poll(Number.POSITIVE_INFINITY, () => !isAlive(pid));
}
