import { signal } from '@preact/signals';
import type { Channel } from '../../acp/channel.ts';
import { forgetIfRefused, key } from './sign-in.ts';

const LONGEST_PAUSE_MS = 3000;
/** The node answers every two seconds, and a tunnel or a sleeping laptop can lose a connection without closing it. */
const SILENCE_MS = 30_000;

export const connection = signal<'connecting' | 'open' | 'lost'>('connecting');

export const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

function attempt(secret: string): Promise<Channel | undefined> {
  const url = new URL('acp', location.href.replace(/^http/, 'ws'));
  // The list of subprotocols is the only header that a page may set.
  const socket = new WebSocket(url, ['acpmesh', `acpmesh.key.${secret}`]);
  const ended = Promise.withResolvers<undefined>();
  const end = () => {
    socket.close();
    ended.resolve(undefined);
  };
  let silence = setTimeout(end, SILENCE_MS);
  socket.onclose = end;
  const channel: Channel = {
    listen(sink) {
      socket.onmessage = ({ data }) => {
        clearTimeout(silence);
        silence = setTimeout(end, SILENCE_MS);
        sink.message(data);
      };
      void ended.promise.then(() => {
        socket.onmessage = null;
        connection.value = 'lost';
        sink.closed();
      });
    },
    send: (text) => socket.send(text),
    drained: async () => {},
    close: end,
  };
  return new Promise((resolve) => {
    socket.onopen = () => resolve(channel);
    void ended.promise.then(resolve);
  });
}

/** Keeps trying until the node is there and this browser is signed in. */
export async function dial(): Promise<Channel> {
  for (let pause = 100; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const secret = key.value;
    const channel = secret ? await attempt(secret) : undefined;
    if (channel) {
      connection.value = 'open';
      return channel;
    }
    if (secret) {
      await forgetIfRefused(secret);
      connection.value = 'lost';
    } else pause = 100;
    await sleep(pause);
  }
}
