import { createReadStream, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Format, out, print, printJson } from './output.ts';
import { oneLine, plain } from './text.ts';

const FOLLOW_MS = 250;

/** The last `count` lines of a log and, with `follow`, the later ones, across rotations. */
export async function* logLines(path: string, count: number, follow: boolean): AsyncGenerator<string> {
  let [position, inode, first] = [0, 0, true];
  do {
    const { size = 0, ino = 0 } = statSync(path, { throwIfNoEntry: false }) ?? {};
    if (ino !== inode || size < position) [position, inode] = [0, ino];
    const added = size > position ? await text(createReadStream(path, { start: position, end: size - 1 })) : '';
    const whole = added.slice(0, added.lastIndexOf('\n') + 1);
    position += Buffer.byteLength(whole);
    const lines = whole.split('\n').slice(0, -1);
    yield* first ? lines.slice(Math.max(0, lines.length - count)) : lines;
    first = false;
    if (follow) await sleep(FOLLOW_MS);
  } while (follow);
}

/** A pino line for a person to read. */
export function readableLogLine(line: string): string {
  try {
    const { level, time, msg, ...fields } = JSON.parse(line);
    const paint = level >= 50 ? out.red : level >= 40 ? out.yellow : String;
    const rest = Object.entries(fields).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    return `${out.dim(new Date(time).toLocaleString('sv'))} ${paint(oneLine(msg, 2000))} ${out.dim(oneLine(rest.join(' '), 2000))}`;
  } catch {
    return oneLine(line, 2000);
  }
}

export async function printLog(lines: AsyncIterable<string>, flags: Format & { follow?: boolean }): Promise<void> {
  const all: unknown[] = [];
  for await (const line of lines) {
    if (flags.json && !flags.follow)
      all.push(line.startsWith('{') && line.endsWith('}') ? JSON.parse(line) : { msg: line });
    else print(process.stdout.isTTY && !flags.json ? readableLogLine(line) : plain(line));
  }
  if (flags.json && !flags.follow) printJson(all);
}
