import type { Stream } from '@agentclientprotocol/sdk';
import { ignore } from '../base/async.ts';
import type { Channel } from './channel.ts';
import { excerptOf } from './framing.ts';

/** A channel over one of the ACP SDK's transports. `failed` hears why it broke, before it closes. */
export function streamChannel({ readable, writable }: Stream, failed: (error: unknown) => void = ignore): Channel {
  const reader = readable.getReader();
  const writer = writable.getWriter();
  let written = Promise.resolve();
  const close = () =>
    void writer
      .close()
      .catch(ignore)
      .finally(() => reader.cancel().catch(ignore));
  return {
    listen(sink, limit) {
      const read = async () => {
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
      written = writer.write(JSON.parse(text)).catch((error: unknown) => {
        failed(error);
        close();
      });
    },
    drained: () => written,
    close,
  };
}
