import { stripVTControlCharacters } from 'node:util';

// Single characters as well as whole sequences, since a sequence can be split between two chunks.
const CONTROL = /\r(?!\n)|[^\P{Cc}\t\r\n]/gu;
const INVISIBLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

const escapeChar = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text from an agent or a peer, with nothing left that a terminal would act on. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(CONTROL, '');

/** For what a person is asked to approve: nothing acts on the terminal, and nothing is hidden either. */
export const exact = (text: string): string => text.replace(INVISIBLE, escapeChar);

export function oneLine(value: unknown, width = 200): string {
  const text = plain(String(value).slice(0, width * 4))
    .replace(/[\s\p{Bidi_Control}]+/gu, ' ')
    .trim();
  return text.length > width ? `${text.slice(0, width - 1).toWellFormed()}…` : text;
}

/** JSON leaves DEL and the C1 controls as they are. */
export const toJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(/[\u007f-\u009f]/g, escapeChar);

export const count = (n: number, noun: string): string => `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)}s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)}m`;
  return ms < 86_400_000 ? `${Math.floor(ms / 3_600_000)}h` : `${Math.floor(ms / 86_400_000)}d`;
}

export const ago = (time: number): string =>
  Date.now() - time < 5000 ? 'just now' : `${duration(Date.now() - time)} ago`;
