import { LineChannel } from '../acp/channel.ts';
import { RpcPeer } from '../acp/rpc-peer.ts';
import { within } from '../base/async.ts';
import type { Launch } from '../base/builtin-settings.ts';
import { MESSAGE_LIMITS } from '../base/limits.ts';
import { Agent } from './agent.ts';

const STOP_MS = 5000;

/** Speaks ACP on stdio until the client goes or a signal comes, and then stops all that it started. */
export async function serve(launch?: Launch): Promise<void> {
  const rpc = new RpcPeer(new LineChannel(process.stdin, process.stdout), MESSAGE_LIMITS);
  const agent = new Agent(rpc, launch);
  await new Promise((resolve) => {
    void rpc.closed.then(resolve);
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
    process.stdout.removeAllListeners('error').on('error', resolve);
  });
  await within(STOP_MS, agent.stop());
}
