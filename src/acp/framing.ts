const NEWLINE = 0x0a;
const EXCERPT_BYTES = 512;

export interface LineSink {
  message(text: string): void;
  /** A message passed the limit and was dropped. `excerpt` holds its two ends, where ids are found. */
  oversize(excerpt: string): void;
}

export const excerptOf = (text: string): string => `${text.slice(0, EXCERPT_BYTES)}\n${text.slice(-EXCERPT_BYTES)}`;

/** Cuts a byte stream into lines, holding at most `limit` bytes of one. Only "\n" ends a line. */
export class LineSplitter {
  limit: number;
  readonly #sink: LineSink;
  #parts: Buffer[] = [];
  #length = 0;
  #dropped?: { head: string; tail: Buffer };

  constructor(limit: number, sink: LineSink) {
    this.limit = limit;
    this.#sink = sink;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#length === 0 && end - start <= this.limit) {
        if (end > start) this.#sink.message(chunk.toString('utf8', start, end));
      } else {
        this.#hold(chunk.subarray(start, end));
        this.flush();
      }
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** Ends the current line, as the end of the stream does. */
  flush(): void {
    const [parts, dropped] = [this.#parts, this.#dropped];
    this.#parts = [];
    this.#length = 0;
    this.#dropped = undefined;
    if (dropped) this.#sink.oversize(`${dropped.head}\n${dropped.tail}`);
    else if (parts.length > 0) this.#sink.message(Buffer.concat(parts).toString());
  }

  #hold(part: Buffer): void {
    this.#length += part.length;
    this.#parts.push(part);
    if (this.#length <= this.limit) return;
    const before = this.#dropped ? [this.#dropped.tail] : [];
    this.#dropped = {
      head: this.#dropped?.head ?? Buffer.concat(this.#parts, Math.min(this.#length, EXCERPT_BYTES)).toString(),
      tail: Buffer.concat([...before, ...this.#parts.slice(-2)]).subarray(-EXCERPT_BYTES),
    };
    this.#parts = [];
  }
}
