import type { Stream } from '@agentclientprotocol/sdk';
import { ignore } from '../base/async.ts';
import type { Channel } from './channel.ts';
import { excerptOf } from './framing.ts';

/** A channel over one of the ACP SDK's transports. `failed` hears why it broke, before it closes. */
export function streamChannel(stream: Stream | Promise<Stream>, failed: (error: unknown) => void = ignore): Channel {
  const ends = Promise.resolve(stream).then(({ readable, writable }) => ({
    reader: readable.getReader(),
    writer: writable.getWriter(),
  }));
  let written = Promise.resolve();
  const close = () =>
    void ends.then(({ reader, writer }) => Promise.all([writer.close(), reader.cancel()])).catch(ignore);
  return {
    listen(sink, limit) {
      const read = async () => {
        const { reader } = await ends;
        for (let next = await reader.read(); !next.done; next = await reader.read()) {
          const text = JSON.stringify(next.value);
          if (text.length <= limit) sink.message(text);
          else sink.oversize(excerptOf(text));
        }
      };
      void read()
        .catch(failed)
        .finally(() => sink.closed());
    },
    send(text) {
      written = ends
        .then(({ writer }) => writer.write(JSON.parse(text)))
        .catch((error: unknown) => {
          failed(error);
          close();
        });
    },
    drained: () => written,
    close,
  };
}
