import '../base/polyfill.ts';
import { type Problem, problemOf } from '../base/errors.ts';
import { homeAt } from '../base/home.ts';
import { type RunningNode, startNode } from './node.ts';
import { type Status, statusOf } from './operations/node.ts';

/** What a node started by `up` tells its parent. */
export type Readiness = { status: Status } | { error: Problem };

/** Runs a node in this process until it is told to stop. A second signal skips the grace. */
export async function runNode(ready: (status: Status, node: RunningNode) => void, echo: boolean): Promise<never> {
  const node = await startNode(homeAt(), { echo });
  let signalled = false;
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => {
      node.stop(signalled ? 0 : undefined);
      signalled = true;
    });
  }
  // One failed background step must not end every task on the machine.
  process.on('unhandledRejection', (error) => node.log.error({ err: error }, 'unexpected error'));
  ready(statusOf(node), node);
  await node.stopped;
  process.exit(0);
}

export async function runDetached(): Promise<void> {
  const tell = (readiness: Readiness, then: () => void) => process.send?.(readiness, then);
  try {
    await runNode((status) => tell({ status }, () => process.connected && process.disconnect()), false);
  } catch (error) {
    if (!process.connected) throw error;
    tell({ error: problemOf(error) }, () => process.exit(1));
  }
}
