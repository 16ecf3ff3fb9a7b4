import { once } from 'node:events';
import type { Duplex, Readable } from 'node:stream';
import * as z from 'zod';
import { MeshError, problemOf } from '../base/errors.ts';
import { formatBytes, MIB } from '../base/limits.ts';
import { validate } from '../base/validate.ts';

const LINE_BYTES = 16 * MIB;
const Refusal = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

const cut = () => new MeshError('disconnected', 'The link closed during a transfer.');

/** A conversation on a stream of its own: lines of JSON, and then at most one pack each way. */
export class Exchange {
  readonly #stream: Duplex;
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(stream: Duplex) {
    this.#stream = stream;
    this.#chunks = stream.iterator({ destroyOnReturn: false });
  }

  say(message: object): void {
    this.#stream.write(`${JSON.stringify(message)}\n`);
  }

  /** Throws what the other end refused with. */
  async hear<S extends z.ZodType>(schema: S): Promise<z.output<S>> {
    const parts: Buffer[] = [];
    for (let size = 0; !this.#rest.includes('\n'); ) {
      parts.push(this.#rest);
      size += this.#rest.length;
      if (size > LINE_BYTES) throw new MeshError('too_large', 'A transfer began with too long a message.');
      const chunk = await this.#next();
      if (!chunk) throw cut();
      this.#rest = chunk;
    }
    const end = this.#rest.indexOf('\n');
    const message: unknown = JSON.parse(Buffer.concat([...parts, this.#rest.subarray(0, end)]).toString());
    this.#rest = this.#rest.subarray(end + 1);
    const refusal = Refusal.safeParse(message).data;
    if (refusal) throw MeshError.from(refusal.error);
    return validate(schema, message, 'transfer');
  }

  /** Sends a pack, and ends this side. */
  async sendPack(
    { output, done }: { output: Readable; done: Promise<unknown> },
    progress?: (bytes: number) => void,
  ): Promise<void> {
    const closed = new AbortController();
    this.#stream.once('close', () => {
      closed.abort();
      output.destroy();
    });
    let sent = 0;
    try {
      for await (const chunk of output) {
        if (!this.#stream.write(chunk)) await once(this.#stream, 'drain', { signal: closed.signal });
        sent += chunk.length;
        progress?.(sent);
      }
    } catch {
      throw cut();
    }
    await done;
    this.#stream.end();
  }

  async *receivePack(maxBytes: number, progress?: (bytes: number) => void): AsyncGenerator<Buffer> {
    let received = 0;
    for (let chunk: Buffer | undefined = this.#rest; chunk; chunk = await this.#next()) {
      received += chunk.length;
      if (received > maxBytes)
        throw new MeshError(
          'too_large',
          `The transfer is larger than the limit of ${formatBytes(maxBytes)} ("maxTreeMiB").`,
        );
      progress?.(received);
      yield chunk;
    }
  }

  /** Ends the conversation from the serving side. What the other end still sends is dropped, so that it gets to hear why. */
  async finish(error?: unknown): Promise<void> {
    if (error !== undefined && this.#stream.writable) this.say({ error: problemOf(error) });
    this.#stream.end();
    while (await this.#next().catch(() => undefined));
  }

  close(): void {
    this.#stream.destroy();
  }

  async #next(): Promise<Buffer | undefined> {
    return (await this.#chunks.next().catch(() => Promise.reject(cut()))).value;
  }
}
