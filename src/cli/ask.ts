import { openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { isatty, ReadStream } from 'node:tty';
import { describeCall } from '../acp/describe.ts';
import { shortId } from '../base/ids.ts';
import type { OpenRequest } from '../tasks/task.ts';
import { err } from './output.ts';
import { exact } from './text.ts';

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

/** One line from the terminal. Resolves with nothing if the question is withdrawn or input ends. */
export function askLine(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
  const input = openTerminal();
  if (!input || signal?.aborted) return Promise.resolve(undefined);
  process.stderr.write(`${prompt} `);
  const lines = createInterface({ input, terminal: false, signal });
  return new Promise((resolve) => {
    let answer: string | undefined;
    lines.once('line', (line) => {
      answer = line.trim();
      lines.close();
    });
    lines.once('close', () => {
      if (answer === undefined) process.stderr.write('\n');
      resolve(answer);
    });
  });
}

export const isYes = (line: string): boolean => /^y(es)?$/i.test(line);

/** Anything but a yes is a no. */
export async function confirm(question: string, signal?: AbortSignal): Promise<boolean | undefined> {
  const line = await askLine(`${err.bold(question)} [y/N]`, signal);
  return line === undefined ? undefined : isYes(line);
}

export function describeRequest({ toolCall, question }: OpenRequest): string {
  if (question)
    return exact([question.text, ...(question.choices ?? []).map((one, at) => `    ${at + 1}. ${one}`)].join('\n'));
  return exact(describeCall(toolCall));
}

export const answerHint = (id: string, { question }: OpenRequest): string =>
  `Answer with: acpmesh ${question ? `answer ${shortId(id)} TEXT` : `approve ${shortId(id)}`}, or: acpmesh deny ${shortId(id)}`;
