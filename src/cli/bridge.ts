import { once } from 'node:events';
import { fromWire, RpcError } from '../acp/wire-errors.ts';
import { MeshError } from '../base/errors.ts';
import { homeAt } from '../base/home.ts';
import { openSocket } from '../client/socket.ts';

/** Makes one call to the node, and from then on only copies bytes between it and stdio. */
export async function bridge(method: string, params: object): Promise<void> {
  const socket = await openSocket(homeAt());
  const gone = once(socket, 'close').catch(() => undefined);
  socket.write(`${JSON.stringify({ jsonrpc: '2.0', id: 0, method, params })}\n`);
  const [answer] = (await Promise.race([once(socket, 'data'), gone.then(() => ['{}'])])) as [Buffer];
  const { error } = JSON.parse(answer.toString());
  if (error) throw fromWire(new RpcError(error.message, error.code, error.data));

  process.stdin.pipe(socket).pipe(process.stdout);
  await gone;
  if (!process.stdin.readableEnded) throw new MeshError('disconnected', 'The node has stopped.');
}
