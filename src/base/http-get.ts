import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { LookupFunction } from 'node:net';
import { ignore } from './async.ts';
import { formatBytes } from './limits.ts';
import { VERSION } from './version.ts';

export interface GetOptions {
  maxBytes: number;
  ms: number;
  signal?: AbortSignal;
  /** Sent only to the first origin. */
  headers?: Record<string, string>;
  redirects?: number;
  /** Sees each address before it is used, redirects included. It throws to refuse, or may choose the resolver. */
  vet?(url: URL): LookupFunction | undefined;
}

export interface Fetched {
  url: URL;
  type: string;
  body: Buffer;
}

/** A bounded GET that fails unless it ends in success. Not `fetch`, which cannot vet the address that it connects to. */
export async function httpGet(address: string, options: GetOptions): Promise<Fetched> {
  const { maxBytes, ms, redirects = 5 } = options;
  const late = AbortSignal.timeout(ms);
  const signal = AbortSignal.any([late, options.signal ?? late]);
  const first = new URL(address);
  try {
    for (let [url, hops] = [first, 0]; ; hops++) {
      if (!/^https?:$/.test(url.protocol)) throw new Error(`${url.protocol} is not http: or https:`);
      const lookup = options.vet?.(url);
      const { get } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
      const headers = { 'user-agent': `acpmesh/${VERSION}`, ...(url.origin === first.origin && options.headers) };
      // A later error reaches the reader of the body too.
      const request = get(url, { headers, lookup, signal, agent: false }).on('error', ignore);
      const [response] = (await once(request, 'response')) as [IncomingMessage];
      const {
        statusCode = 0,
        statusMessage,
        headers: { location, 'content-type': type = '' },
      } = response;
      if (statusCode < 300) return { url, type, body: await readUpTo(response, maxBytes) };
      response.destroy();
      if (statusCode >= 400 || !location) throw new Error(`it answered ${statusCode} ${statusMessage}`);
      if (hops >= redirects) throw new Error(`it redirects more than ${redirects} times`);
      url = new URL(location, url);
    }
  } catch (error) {
    throw late.aborted ? new Error(`it took longer than ${ms / 1000} s`) : error;
  }
}

async function readUpTo(response: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is larger than ${formatBytes(maxBytes)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
