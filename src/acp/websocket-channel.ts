import type { WebSocket } from 'ws';
import { ignore } from '../base/async.ts';
import { MIB } from '../base/limits.ts';
import type { Channel } from './channel.ts';
import { excerptOf } from './framing.ts';

/** One message a text frame. The socket's own `maxPayload` must be above the limit given to `listen`. */
export function webSocketChannel(socket: WebSocket): Channel {
  let written = Promise.resolve();
  socket.on('error', ignore);
  return {
    listen(sink, limit) {
      socket.once('close', () => sink.closed());
      socket.on('message', (data: Buffer) => {
        if (data.length <= limit) sink.message(data.toString());
        else sink.oversize(excerptOf(data.toString()));
      });
    },
    send(text) {
      written = new Promise((resolve) => socket.send(text, () => resolve()));
    },
    drained: async () => (socket.bufferedAmount > MIB ? written : undefined),
    close: () => socket.close(),
  };
}
