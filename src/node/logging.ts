import { mkdirSync } from 'node:fs';
import { basename } from 'node:path';
import { pino } from 'pino';
import { createStream } from 'rotating-file-stream';
import { ignore, within } from '../base/async.ts';
import type { Home } from '../base/home.ts';
import { MIB } from '../base/limits.ts';
import type { Log } from '../base/log.ts';

export interface NodeLog extends Log {
  close(): Promise<void>;
}

/** pino JSON in `logs/node.log`, rotated at 10 MB with three older files kept. `echo` also writes it to stdout. */
export function openLog(home: Home, echo: boolean): NodeLog {
  mkdirSync(home.logs, { recursive: true, mode: 0o700 });
  const open = () =>
    createStream(basename(home.log), { path: home.logs, size: '10M', rotate: 3, mode: 0o600 }).on('error', ignore);
  let file = open();
  let unwritten = '';
  const flush = () => {
    // A full disk ends the stream. It must neither stop the node nor end logging for good.
    if (file.destroyed) file = open();
    if (file.writableLength < 4 * MIB) file.write(unwritten);
    if (echo && process.stdout.writableLength < 4 * MIB) process.stdout.write(unwritten);
    unwritten = '';
  };
  const write = (line: string) => {
    if (unwritten === '') setTimeout(flush, 20).unref();
    unwritten += line;
  };
  if (echo) process.stdout.on('error', ignore);
  const close = async () => {
    flush();
    await within(1000, new Promise((resolve) => file.end(resolve)));
  };
  return Object.assign(pino({ base: undefined }, { write }), { close });
}
