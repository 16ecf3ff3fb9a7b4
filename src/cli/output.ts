import colors from 'picocolors';
import { toJson } from './text.ts';

const paletteFor = (stream: NodeJS.WriteStream) =>
  colors.createColors(Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== 'dumb');

export type Palette = ReturnType<typeof paletteFor>;

/** Colours for stdout and for stderr, either of which may be a pipe. */
export const out: Palette = paletteFor(process.stdout);
export const err: Palette = paletteFor(process.stderr);

/** A result, on stdout. */
export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** Progress and advice, on stderr. */
export const note = (text: string): void => void process.stderr.write(`${text}\n`);

export const printJson = (value: unknown): void => print(toJson(value, 2));

export interface Format {
  json?: boolean;
}

/** Prints `value` as JSON if that was asked for, and otherwise has `human` say it. */
export async function report(format: Format, value: unknown, human: () => unknown): Promise<void> {
  if (format.json) printJson(value);
  else await human();
}

const STATE_COLORS: Record<string, 'green' | 'red' | 'yellow' | 'cyan'> = {
  completed: 'green',
  online: 'green',
  healthy: 'green',
  running: 'cyan',
  queued: 'cyan',
  waiting: 'yellow',
  unreachable: 'yellow',
  unpaired: 'yellow',
  cancelled: 'yellow',
};

export const paintState = (palette: Palette, state: string): string => palette[STATE_COLORS[state] ?? 'red'](state);

/** Columns are measured by a library that is slow to load, so only commands that print a table pay for it. */
export async function printTable(head: string[], rows: string[][]): Promise<void> {
  const { alignColumns } = await import('./columns.ts');
  const all = head.length > 0 ? [head.map((title) => out.dim(title)), ...rows] : rows;
  print(alignColumns(all, process.stdout.columns).join('\n'));
}
