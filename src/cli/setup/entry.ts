import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, type ParseError, parse as parseJson, printParseErrorCode } from 'jsonc-parser';
import { parse as parseToml, stringify } from 'smol-toml';

const NAME = 'acpmesh';

type Table = Record<string, object | undefined>;

/** Gives the entry's keys, from those that it has. */
export type Revise = (old: Record<string, unknown>) => object;

// Through JSON, which drops what is undefined.
const revised = (old: unknown, revise: Revise): object => ({
  ...Object(old),
  ...JSON.parse(JSON.stringify(revise(Object(old)))),
});

function intoJson(text: string, section: string, revise: Revise, eol: string): string {
  const errors: ParseError[] = [];
  const settings = parseJson(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw new Error(`${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split('\n').length}`);
  const indent = /^([ \t]+)"/m.exec(text)?.[1] ?? '  ';
  const formattingOptions = { eol, insertSpaces: !indent.includes('\t'), tabSize: indent.length };
  // Put first, since the library lays out again the line that it appends to.
  const options = { formattingOptions, getInsertionIndex: () => 0 };
  return applyEdits(text, modify(text, [section, NAME], revised(settings?.[section]?.[NAME], revise), options));
}

/** No TOML library keeps comments, so the entry's own tables are replaced as text, and the outcome is checked. */
function intoToml(text: string, section: string, revise: Revise, eol: string): string {
  const before = parseToml(text) as Record<string, Table | undefined>;
  const merged = revised(before[section]?.[NAME], revise);
  if (isDeepStrictEqual(structuredClone(before[section]?.[NAME]), structuredClone(merged))) return text;
  const header = new RegExp(`^\\s*\\[${section}\\.["']?${NAME}["']?[.\\]]`);
  // Comments stay, since those at a table's end belong to the next one.
  const comments = (table: string) => table.match(/^[ \t]*#.*\r?\n?/gm)?.join('') ?? '';
  const tables = text.split(/^(?=[ \t]*\[)/m).map((table) => (header.test(table) ? comments(table) : table));
  const rest = tables.join('').trimEnd();
  const added = stringify({ [section]: { [NAME]: merged } }).trim();
  const after = `${rest}${rest && eol + eol}${added.replaceAll('\n', eol)}${eol}`;
  const wanted = { ...before, [section]: { ...before[section], [NAME]: merged } };
  try {
    if (isDeepStrictEqual(structuredClone(parseToml(after)), structuredClone(wanted))) return after;
  } catch {
    // An inline table cannot be added to.
  }
  throw new Error(`its "${section}" is laid out in a way that cannot be edited safely`);
}

/** The settings with the entry added or brought up to date. Keys that the user added to it stay. */
export function withEntry(file: string, text: string, section: string, revise: Revise): string {
  const [, mark = '', body = ''] = /^(\ufeff?)(.*)$/s.exec(text) ?? [];
  const into = file.endsWith('.toml') ? intoToml : intoJson;
  return mark + into(body, section, revise, body.includes('\r\n') ? '\r\n' : '\n');
}
