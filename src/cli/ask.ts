import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { isatty, ReadStream } from 'node:tty';
import type { OpenRequest } from '../tasks/task.ts';
import { err } from './output.ts';
import { exact } from './text.ts';

const DETAIL_LINES = 60;

/** Whether a person can be asked. The prompt may have come on stdin, so that need not be the terminal. */
export function hasTerminal(): boolean {
  return isatty(2) && (isatty(0) || openTerminal() !== undefined);
}

let terminal: NodeJS.ReadStream | undefined;

export function openTerminal(): NodeJS.ReadStream | undefined {
  try {
    terminal ??= isatty(0) ? process.stdin : new ReadStream(openSync('/dev/tty', 'r'));
  } catch {
    // The process has no terminal of its own.
  }
  return terminal;
}

/** Anything but a yes is a no. Resolves with nothing if the question is withdrawn or input ends. */
export function confirm(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
  const input = openTerminal();
  if (!input || signal?.aborted) return Promise.resolve(undefined);
  process.stderr.write(`${err.bold(question)} [y/N] `);
  const lines = createInterface({ input, terminal: false, signal });
  return new Promise((resolve) => {
    let answer: boolean | undefined;
    lines.once('line', (line) => {
      answer = /^\s*y(es)?\s*$/i.test(line);
      lines.close();
    });
    lines.once('close', () => {
      if (answer === undefined) process.stderr.write('\n');
      resolve(answer);
    });
  });
}

function detailsOf({ rawInput, content, locations }: OpenRequest['toolCall']): string[] {
  const listed = (value: unknown) => (Array.isArray(value) ? value.filter(Boolean) : []);
  const marked = (mark: string, text: unknown) =>
    text
      ? String(text)
          .split('\n')
          .map((line) => `${mark} ${line}`)
      : [];
  const { command, cmd } = (rawInput ?? {}) as Record<string, unknown>;
  if (command ?? cmd) return marked('$', [command ?? cmd].flat().join(' '));
  const diffs = listed(content).filter(({ type }) => type === 'diff');
  const lines = diffs.flatMap(({ path, oldText, newText }) => [
    String(path),
    ...marked('-', oldText),
    ...marked('+', newText),
  ]);
  if (lines.length > DETAIL_LINES)
    return [
      ...lines.slice(0, DETAIL_LINES),
      `… and ${lines.length - DETAIL_LINES} more lines (see: acpmesh show --json)`,
    ];
  if (lines.length > 0) return lines;
  return rawInput
    ? JSON.stringify(rawInput, undefined, 2).split('\n')
    : listed(locations).map(({ path }) => String(path));
}

/** What the agent wants to do. A command is always shown whole. */
export function describeRequest({ toolCall }: OpenRequest): string {
  const title = `${toolCall.title ?? 'Use a tool'}${toolCall.kind ? ` (${toolCall.kind})` : ''}`;
  return exact([title, ...detailsOf(toolCall).map((line) => `    ${line}`)].join('\n'));
}
