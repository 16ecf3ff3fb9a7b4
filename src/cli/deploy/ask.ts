import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import type { Ask } from '../../deploy/prompter.ts';
import { confirm, openTerminal } from '../ask.ts';
import { err } from '../output.ts';
import { oneLine } from '../text.ts';

function readSecret(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const input = openTerminal();
  if (!input || signal.aborted) return Promise.resolve(undefined);
  const unseen = new Writable({ write: (_, __, done) => done() });
  // Before the prompt, since this is what turns the terminal's echo off.
  const lines = createInterface({ input, output: unseen, terminal: true, historySize: 0, signal });
  process.stderr.write(`${err.bold(prompt)} `);
  return new Promise((resolve) => {
    lines.once('line', (line) => {
      resolve(line);
      lines.close();
    });
    lines.once('SIGINT', () => {
      lines.close();
      process.kill(process.pid, 'SIGINT');
    });
    lines.once('close', () => {
      process.stderr.write('\n');
      resolve(undefined);
    });
  });
}

/** Puts one of SSH's questions to the person at the terminal. A host may have written its text. */
export const askOnTerminal: Ask = async ({ kind, text }, signal) => {
  if (kind === 'secret') return readSecret(oneLine(text, 500), signal);
  return (await confirm(oneLine(text, 500), signal)) ? 'yes' : 'no';
};
