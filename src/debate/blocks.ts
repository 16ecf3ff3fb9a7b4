import { jsonrepair } from 'jsonrepair';

const BLOCK_CHARS = 16_000;
const MAX_CANDIDATES = 50;
const OPENING = /\{(?=\s*\\?["'“‘]?\w+\\?["'”’]?\s*:)/g;

export interface Block {
  /** By lower-case name. */
  fields: Record<string, unknown>;
  /** The rest of the text. */
  prose: string;
}

function balancedEnd(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    if (token === '{') depth += 1;
    if (token === '}' && --depth === 0) return index + 1;
  }
  return 0;
}

/** The object that `text` starts with. Stray quotes and a missing brace hide its end, so the likely ones are tried. */
function objectAt(text: string): { fields: Block['fields']; length: number } | undefined {
  const [fenced = ''] = text.split('\n```', 1);
  for (const length of new Set([balancedEnd(text), fenced.lastIndexOf('}') + 1, fenced.length])) {
    try {
      const entries = Object.entries(JSON.parse(jsonrepair(text.slice(0, length))));
      return { fields: Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value])), length };
    } catch {
      // Beyond repair, if it ends here.
    }
  }
  return undefined;
}

/** The last JSON object in a text that has one of these fields, however it is fenced, quoted or cut off. */
export function lastBlock(text: string, wanted: string[]): Block | undefined {
  const named = new RegExp(wanted.join('|'), 'i');
  let found: Block | undefined;
  let end = 0;
  const starts = [...text.matchAll(OPENING)].map(({ index }) => index);
  const candidates = starts.filter((start) => named.test(text.slice(start, start + BLOCK_CHARS)));
  for (const start of candidates.slice(-MAX_CANDIDATES)) {
    const object = start < end ? undefined : objectAt(text.slice(start, start + BLOCK_CHARS));
    if (!object || !wanted.some((name) => name in object.fields)) continue;
    end = start + object.length;
    const prose = text.slice(0, start).replace(/```\w*\s*$/, '') + text.slice(end).replace(/^\s*```/, '');
    found = { fields: object.fields, prose };
  }
  return found;
}
