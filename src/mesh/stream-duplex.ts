import { Duplex } from 'node:stream';
import type { Stream } from '@libp2p/interface';
import { ignore } from '../base/async.ts';

interface Windowed {
  recvWindow: number;
  recvWindowCapacity: number;
  sendWindowUpdate(): void;
}

/** yamux answers every frame with a window update, which doubles the packets of a busy link. It has no setting for that. */
function batchWindowUpdates(stream: Stream & Partial<Windowed>): void {
  const send = stream.sendWindowUpdate?.bind(stream);
  stream.sendWindowUpdate = () => {
    const { recvWindow = 0, recvWindowCapacity = 0 } = stream;
    if (recvWindowCapacity <= recvWindow * 0.75) send?.();
  };
}

/** A libp2p stream as a Node stream, with backpressure in both directions. */
export function toDuplex(stream: Stream): Duplex {
  batchWindowUpdates(stream);
  const duplex = new Duplex({
    highWaterMark: 256 * 1024,
    read() {
      if (stream.readStatus === 'paused') stream.resume();
    },
    write(chunk: Buffer, _encoding, done) {
      try {
        if (stream.send(chunk)) done();
        else stream.onDrain().then(() => done(), done);
      } catch (error) {
        done(error as Error);
      }
    },
    final(done) {
      stream.close().then(() => done(), done);
    },
    destroy(error, done) {
      if (stream.status === 'open') stream.abort(error ?? new Error('The stream was dropped'));
      done(error);
    },
  });
  stream.addEventListener('message', ({ data }) => {
    let wanted = true;
    for (const part of data instanceof Uint8Array ? [data] : data) wanted = duplex.push(part);
    if (!wanted && stream.readStatus === 'readable') stream.pause();
  });
  stream.addEventListener('end', () => duplex.push(null));
  stream.addEventListener('close', ({ error }) => error && duplex.destroy(error));
  // What came with the protocol's negotiation is handed over in a microtask, and must come first.
  if (stream.readableEnded) queueMicrotask(() => duplex.push(null));
  return duplex.on('error', ignore);
}
