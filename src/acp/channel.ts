import type { Readable, Writable } from 'node:stream';
import { ignore } from '../base/async.ts';
import { type LineSink, LineSplitter } from './framing.ts';

export interface ChannelSink extends LineSink {
  closed(): void;
}

/** Carries whole messages, in order, in both directions. */
export interface Channel {
  /** Called once. `closed` comes last, exactly once. */
  listen(sink: ChannelSink, limit: number): void;
  send(text: string): void;
  /** Resolves when the other end has taken enough for more to be sent, or has gone. */
  drained(): Promise<void>;
  /** Closes after what was sent has been written. */
  close(): void;
}

const EAGER_FLUSH_CHARS = 1 << 20;
const UNREAD_LIMIT = 512 << 20;
const LINGER_MS = 2000;

/** Newline-delimited messages on byte streams. What is sent in one turn of the event loop is one write. */
export class LineChannel implements Channel {
  readonly #input: Readable;
  readonly #output: Writable;
  #splitter?: LineSplitter;
  #unsent = '';
  #drain?: PromiseWithResolvers<void>;

  constructor(input: Readable, output: Writable) {
    this.#input = input;
    this.#output = output;
    const release = () => {
      this.#drain?.resolve();
      this.#drain = undefined;
    };
    input.on('error', ignore);
    output.on('error', ignore).on('drain', release).on('close', release);
  }

  listen(sink: ChannelSink, limit: number): void {
    const splitter = new LineSplitter(limit, sink);
    this.#splitter = splitter;
    this.#input
      .on('data', (chunk: Buffer) => splitter.push(chunk))
      .once('end', () => {
        splitter.flush();
        this.close();
      })
      .once('close', () => sink.closed());
  }

  /** For a connection that earns a higher limit once it has proved who it is. */
  setLimit(limit: number): void {
    if (this.#splitter) this.#splitter.limit = limit;
  }

  send(text: string): void {
    if (this.#unsent === '') setImmediate(this.#flush);
    this.#unsent += `${text}\n`;
    if (this.#unsent.length > EAGER_FLUSH_CHARS) this.#flush();
  }

  async drained(): Promise<void> {
    if (!this.#output.writableNeedDrain) return;
    this.#drain ??= Promise.withResolvers();
    return this.#drain.promise;
  }

  close(): void {
    this.#flush();
    this.#output.end();
    // The other end may never close its half.
    setTimeout(() => this.#input.destroy(), LINGER_MS).unref();
  }

  readonly #flush = (): void => {
    if (this.#unsent !== '' && this.#output.writable) this.#output.write(this.#unsent);
    this.#unsent = '';
    // Senders wait for `drained`, so only an end that asks and never reads gets this far.
    if (this.#output.writableLength > UNREAD_LIMIT) this.#input.destroy();
  };
}
