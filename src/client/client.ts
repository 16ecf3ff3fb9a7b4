import { LineChannel } from '../acp/channel.ts';
import { homeAt } from '../base/home.ts';
import { type Client, clientOver } from './calls.ts';
import { openSocket } from './socket.ts';

export type { CallOptions, Client, Input, OperationName, Output } from './calls.ts';

export interface ConnectOptions {
  /** Default: `ACPMESH_HOME`, or `~/.acpmesh`. */
  home?: string;
  /** A W3C trace context for the tasks that this client starts. Default: `TRACEPARENT`. */
  traceparent?: string;
}

/** Connects to the node on this machine. Each of its operations is a method. */
export async function connect(options: ConnectOptions = {}): Promise<Client> {
  const home = homeAt(options.home);
  const dial = async () => {
    const socket = await openSocket(home);
    return new LineChannel(socket, socket);
  };
  return clientOver(dial, options.traceparent ?? process.env.TRACEPARENT);
}
