import { normalize } from 'node:path';

type Fields = Readonly<Record<string, unknown>>;

const PATH_FIELDS = ['path', 'file_path', 'filePath', 'filepath', 'notebook_path', 'oldPath', 'movePath'];

const fieldsOf = (value: unknown): Fields => (typeof value === 'object' && value ? (value as Fields) : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const namedBy = (value: unknown) => PATH_FIELDS.map((field) => fieldsOf(value)[field]).filter(isText);

/**
 * Every path that a tool call names, absolute or relative to the session's directory. The paths of a command are
 * only the agent's guess, so the result bounds a call only if its kind is one that reads or edits files.
 */
export function pathsOf(toolCall: object): string[] {
  const call = fieldsOf(toolCall);
  const input = fieldsOf(call.rawInput);
  const paths = [
    ...listOf(call.locations).flatMap(namedBy),
    ...listOf(call.content).flatMap((part) => (fieldsOf(part).type === 'diff' ? namedBy(part) : [])),
    // Beside `files`, OpenCode's `filepath` is a caption that lists them all.
    ...(Array.isArray(input.files) ? input.files.flatMap(namedBy) : namedBy(input)),
    ...(call.kind === 'search' ? searched(call.name, input) : []),
  ];
  // Agents fold "link/.." as text, where the system follows the link first. Both places have to pass.
  return [...new Set(paths.flatMap((path) => [path, normalize(path.trim())]))];
}

function searched(tool: unknown, { pattern, path, glob, include }: Fields): string[] {
  // A search of the web has a query and no pattern.
  if (!isText(pattern)) return [];
  const base = isText(path) ? path : '.';
  // Claude's Glob follows an absolute pattern wherever it leads. A filter can single out files that hold secrets.
  const filters = [tool === 'Glob' ? pattern : undefined, glob, include].filter(isText);
  return [
    base,
    ...filters.map((filter) => (/^\s*([/\\~]|\w:)/.test(filter) ? filter : normalize(`${base}/${filter}`))),
  ];
}
