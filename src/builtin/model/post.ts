import type { IncomingMessage } from 'node:http';

/**
 * The SDK's `fetch`, on Node's own HTTP client. The global one gives up after five minutes of silence, which a
 * local model may need for a long prompt, and is slower to start.
 */
export const post: typeof fetch = async (address, init) => {
  const url = new URL(String(address));
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  const signal = init?.signal ?? undefined;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: 'POST', headers: Object.fromEntries(new Headers(init?.headers)), signal }, resolve)
      // This is the error by which the SDK knows a server that cannot be reached.
      .on('error', (cause) => reject(signal?.aborted ? cause : new TypeError('fetch failed', { cause })))
      .end(init?.body);
  });
  return new Response(response, {
    status: response.statusCode,
    statusText: response.statusMessage,
    headers: Object.entries(response.headers).map(([name, value]) => [name, String(value)]),
  });
};
