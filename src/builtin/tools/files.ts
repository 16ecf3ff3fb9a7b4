import { isUtf8 } from 'node:buffer';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as z from 'zod';
import { count } from '../../base/figures.ts';
import { formatBytes, MIB } from '../../base/limits.ts';
import { defineTool } from '../tool.ts';

const FILE_BYTES = 10 * MIB;
const LINE_CHARS = 2000;

const path = z.string().min(1).describe('Relative to the working directory');

/** Checked first, since reading a pipe or a device might never end. */
export function readTextFile(file: string): { text: string; isUtf8: boolean } {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no file ${file}.`);
  if (!stats.isFile()) throw new Error(`${file} is not a file.${stats.isDirectory() ? ' Use list_dir.' : ''}`);
  if (stats.size > FILE_BYTES) throw new Error(`${file} is larger than ${formatBytes(FILE_BYTES)}.`);
  const bytes = readFileSync(file);
  if (bytes.includes(0)) throw new Error(`${file} is binary, or is not UTF-8 text.`);
  return { text: bytes.toString(), isUtf8: isUtf8(bytes) };
}

export const linesOf = (text: string): string[] => text.replace(/^\ufeff|\r?\n$/g, '').split(/\r?\n/);

function page(lines: string[], first: number, most: number, chars: number): string {
  if (first > lines.length) throw new Error(`The file has only ${count(lines.length, 'line')}.`);
  const shown: string[] = [];
  let room = chars - 100;
  for (const line of lines.slice(first - 1, first - 1 + most)) {
    const text = line.length > LINE_CHARS ? `${line.slice(0, LINE_CHARS).toWellFormed()}[… line cut]` : line;
    const numbered = `${first + shown.length}\t${text}`;
    room -= numbered.length + 1;
    if (room < 0 && shown.length > 0) break;
    shown.push(numbered);
  }
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[${lines.length} lines in all. Go on with offset ${next}.]`);
  return shown.join('\n');
}

/** Models write "\n" whatever the file has, so the file's own line ending is tried first. */
function replaced(text: string, old: string, fresh: string, all: boolean): string {
  const inStyle = (part: string) => part.replace(/\r?\n/g, '\r\n');
  const isCrlf = text.includes('\r\n') && text.includes(inStyle(old));
  const pieces = text.split(isCrlf ? inStyle(old) : old);
  if (pieces.length === 1) throw new Error('old_string is not in the file. Read it again, and copy the text exactly.');
  if (pieces.length > 2 && !all)
    throw new Error(`old_string is in the file ${pieces.length - 1} times. Give more of it, or set replace_all.`);
  return pieces.join(isCrlf ? inStyle(fresh) : fresh);
}

export const fileTools = [
  defineTool({
    name: 'read_file',
    group: 'read',
    permission: 'read',
    description: 'Read a text file. Each line starts with its number and a tab, which are not part of the file.',
    input: {
      path,
      offset: z.number().min(0).optional().describe('The first line, from 1'),
      limit: z.number().min(1).optional().describe('How many lines'),
    },
    plan: ({ path, offset, limit = 2000 }) => ({
      title: `Read ${path}`,
      kind: 'read',
      path,
      run: (file, { outputChars }) =>
        page(linesOf(readTextFile(file).text), Math.ceil(offset || 1), limit, outputChars),
    }),
  }),

  defineTool({
    name: 'list_dir',
    group: 'read',
    permission: 'read',
    description: 'List a directory. Directories end in "/", and links in "@".',
    input: { path: z.string().optional() },
    plan: ({ path }) => ({
      title: `List ${path || '.'}`,
      kind: 'read',
      path: path || '.',
      run: (dir) =>
        readdirSync(dir, { withFileTypes: true })
          .map((entry) => entry.name + (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : ''))
          .sort()
          .join('\n') || 'The directory is empty.',
    }),
  }),

  defineTool({
    name: 'write_file',
    group: 'write',
    permission: 'write',
    description: 'Create a file, with its directories, or replace all of it. To change part of one, use edit_file.',
    input: { path, content: z.string() },
    plan: ({ path, content }) => ({
      title: `Write ${path}`,
      kind: 'edit',
      path,
      diff: { newText: content },
      run(file) {
        if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error(`${path} is not a file.`);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, content);
        return `Wrote ${path}.`;
      },
    }),
  }),

  defineTool({
    name: 'edit_file',
    group: 'write',
    permission: 'write',
    description: 'Replace exact text in a file. old_string must occur once, unless replace_all is set.',
    input: { path, old_string: z.string().min(1), new_string: z.string(), replace_all: z.boolean().optional() },
    plan: ({ path, old_string: oldText, new_string: newText, replace_all: all = false }) => ({
      title: `Edit ${path}`,
      kind: 'edit',
      path,
      diff: { oldText, newText },
      // Synchronous, so that two edits of one file in the same step cannot lose each other's change.
      run(file) {
        const { text, isUtf8 } = readTextFile(file);
        if (!isUtf8) throw new Error(`${path} is not UTF-8, and an edit would damage it.`);
        writeFileSync(file, replaced(text, oldText, newText, all));
        return `Edited ${path}.`;
      },
    }),
  }),
];
