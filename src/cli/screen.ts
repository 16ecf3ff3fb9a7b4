import { err, note } from './output.ts';
import { plain } from './text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

/** Lines that are redrawn in place below the rest. `spinner` is the current frame. */
export type LiveArea = (spinner: string) => string[];

/** Shares a terminal between a streamed answer on stdout, and notes and a live area on stderr. */
export class Screen {
  live?: LiveArea;
  #draw?: ((text: string) => void) & { clear(): void; done(): void };
  #timer?: NodeJS.Timeout;
  #drawn = false;
  #midLine = false;
  #paused = false;

  async start(): Promise<void> {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
    const { createLogUpdate } = await import('log-update');
    // The cursor stays visible, since a killed process could not bring it back.
    this.#draw = createLogUpdate(process.stderr, { showCursor: true });
    let frame = 0;
    this.#timer = setInterval(() => {
      const lines = this.live?.(err.cyan(FRAMES[frame++ % FRAMES.length])) ?? [];
      if (this.#paused || this.#midLine || lines.length === 0) return this.#clear();
      this.#draw?.(lines.join('\n'));
      this.#drawn = true;
    }, FRAME_MS);
  }

  /** Part of the answer. */
  write(text: string): void {
    const safe = plain(text);
    if (safe === '') return;
    this.#clear();
    process.stdout.write(safe);
    this.#midLine = !safe.endsWith('\n');
  }

  note(line: string): void {
    this.#clear();
    // On a terminal the two streams share a line. In a pipe, the answer is left exactly as it came.
    if (process.stdout.isTTY) this.endLine();
    note(line);
  }

  endLine(): void {
    if (this.#midLine) process.stdout.write('\n');
    this.#midLine = false;
  }

  /** Keeps the live area away while a person is being asked something. */
  async aside<T>(work: () => Promise<T>): Promise<T> {
    this.#paused = true;
    this.#clear();
    try {
      return await work();
    } finally {
      this.#paused = false;
    }
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#clear();
    this.endLine();
  }

  #clear(): void {
    if (this.#drawn) this.#draw?.clear();
    this.#drawn = false;
  }
}
