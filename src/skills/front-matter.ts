import { readFileSync, statSync } from 'node:fs';
import { parseDocument } from 'yaml';
import { MeshError } from '../base/errors.ts';
import { formatBytes } from '../base/limits.ts';

export const DOCUMENT_BYTES = 256 * 1024;

const FENCED = /^\s*---+[ \t]*\n(?:([\s\S]*?)\n)??(?:---+|\.\.\.)[ \t]*(?:\n|$)/;
/** A top-level key and its value, with the indented lines that continue it. Only a description may start below. */
const ENTRY = /^([\w-]+)[ \t]*:(?:[ \t]*|(?<=description:)[ \t]*\n[ \t]+)(\S.*(?:\n[ \t]+\S.*)*)/gm;
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;

/** A Markdown file with YAML front matter. Keys match whatever their letter case, "-" and "_". */
export interface Document {
  name: string;
  description: string;
  body: string;
  text(key: string): string | undefined;
  /** From a YAML list, or from words with commas or spaces between them. */
  list(key: string): string[] | undefined;
}

export const badFile = (where: string, fault: string): MeshError => new MeshError('config', `${where}: ${fault}`);

export const isSkillFile = (path: string): boolean => /(^|\/)skill\.md$/i.test(path);

/** How a name is compared, typed after a slash and stored. */
export const normalName = (name: string): string => name.trim().normalize().toLowerCase().replace(/\s+/g, '-');

const normalKey = (key: string) => key.toLowerCase().replace(/[-_\s]/g, '');

// The failsafe schema keeps `1.0` and `no` as the text that they are.
const parseYaml = (text: string) => parseDocument(text, { schema: 'failsafe', prettyErrors: false });

/** People write prose after a key, with colons and "#" in it, which YAML would refuse or cut short. */
function quoteProse(entry: string, key: string, value: string): string {
  const { errors } = parseYaml(`${key}: ${value}`);
  const isProse = normalKey(key) === 'description' && !/^["'|>]/.test(value);
  if (errors.length === 0 && !isProse) return `${key}: ${value}`;
  return /^[|>]/.test(value) ? entry : `${key}: ${JSON.stringify(value.replace(/\s+/g, ' ').trim())}`;
}

function fieldsOf(yaml: string, where: string): Map<string, unknown> {
  const source = yaml.replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length)).replace(ENTRY, quoteProse);
  const document = parseYaml(source);
  const [error] = document.errors;
  if (error) {
    const line = source.slice(source.lastIndexOf('\n', error.pos[0] - 1) + 1).split('\n', 1)[0];
    throw badFile(where, `its front matter is not valid YAML at "${line?.slice(0, 80)}": ${error.message}`);
  }
  const entries = (map: unknown) =>
    Object.entries(typeof map === 'object' && map ? map : {}).map(([key, value]) => [normalKey(key), value] as const);
  const top = new Map(entries(document.toJS()));
  // The standard keeps extensions under `metadata`.
  return new Map([...entries(top.get('metadata')), ...top]);
}

/** `fallbackName` is the name of the file or folder. */
export function parseFrontMatter(bytes: Uint8Array, where: string, fallbackName: string): Document {
  if (bytes.length > DOCUMENT_BYTES) throw badFile(where, `it is larger than ${formatBytes(DOCUMENT_BYTES)}.`);
  const source = new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
  if (/[\0\ufffd]/.test(source)) throw badFile(where, 'it is not UTF-8 text. Save it again as UTF-8.');
  const fenced = FENCED.exec(source);
  if (!fenced && /^\s*---/.test(source)) throw badFile(where, 'its front matter has no closing "---" line.');
  const fields = fieldsOf(fenced?.[1] ?? '', where);
  const body = source.slice(fenced?.[0].length).trim();
  const text = (key: string) => {
    const value = fields.get(normalKey(key));
    return (typeof value === 'string' && value.trim()) || undefined;
  };
  const name = normalName(text('name') ?? fallbackName);
  if (!NAME.test(name)) {
    throw badFile(where, `"${name.slice(0, 80)}" cannot be its name. Set "name" to up to 64 letters, digits or "-".`);
  }
  const description = text('description') ?? /^[#\s]*(.*)/.exec(body)?.[1] ?? '';
  return {
    name,
    description: description.replace(/\s+/g, ' ').slice(0, 1024).toWellFormed(),
    body,
    text,
    list(key) {
      const value = fields.get(normalKey(key));
      if (!value) return undefined;
      // In `Bash(git add:*)` only the tool counts.
      const words = [value]
        .flat()
        .join(' ')
        .replace(/\([^)]*\)/g, '');
      return words.match(/[^\s,;[\]"']+/g)?.slice(0, 100) ?? [];
    },
  };
}

export function readFrontMatter(path: string, fallbackName: string): Document {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > DOCUMENT_BYTES)
    throw badFile(path, `it is not a file of at most ${formatBytes(DOCUMENT_BYTES)}.`);
  return parseFrontMatter(readFileSync(path), path, fallbackName);
}
