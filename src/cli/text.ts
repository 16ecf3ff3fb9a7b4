import { stripVTControlCharacters } from 'node:util';
import { escapeChar } from '../client/exact.ts';

// Single characters as well as whole sequences, since a sequence can be split between two chunks.
const CONTROL = /\r(?!\n)|[^\P{Cc}\t\r\n]/gu;

/** Text from an agent or a peer, with nothing left that a terminal would act on. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(CONTROL, '');

export { exact } from '../client/exact.ts';

export function oneLine(value: unknown, width = 200): string {
  const text = plain(String(value).slice(0, width * 4))
    .replace(/[\s\p{Bidi_Control}]+/gu, ' ')
    .trim();
  return text.length > width ? `${text.slice(0, width - 1).toWellFormed()}…` : text;
}

/** JSON leaves DEL and the C1 controls as they are. */
export const toJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, undefined, indent).replace(/[\u007f-\u009f]/g, escapeChar);
