import { isAbsolute, relative } from 'node:path';
import { createContext, Script } from 'node:vm';
import * as z from 'zod';
import { codeOf } from '../../base/errors.ts';
import { count } from '../../base/figures.ts';
import { secretsOf } from '../rules.ts';
import { defineTool, type ToolContext } from '../tool.ts';
import { linesOf, readTextFile } from './files.ts';

const MAX_RESULTS = 500;
const SEARCH_MS = 60_000;
const MATCH_MS = 2000;
const SHOWN_CHARS = 300;

const path = z.string().optional().describe('Where to look. Default: the working directory');

/** Gathers what `look` finds in each file that matches `glob`. A pattern with no "/" matches at any depth. */
async function search(start: string, glob: string | undefined, context: ToolContext, look: (file: string) => string[]) {
  const [{ default: picomatch }, { walk }] = await Promise.all([import('picomatch'), import('./walk.ts')]);
  const pattern = glob && isAbsolute(glob) ? relative(start, glob) : glob;
  const matches = picomatch(pattern || '**', { dot: true, basename: !pattern?.includes('/') });
  const deadline = Date.now() + SEARCH_MS;
  const found: string[] = [];
  for await (const file of walk(context.workspace.root, start, context.signal)) {
    if (file === start || matches(relative(start, file))) found.push(...look(file).slice(0, MAX_RESULTS + 1));
    if (found.length > MAX_RESULTS || Date.now() > deadline)
      return [...found.slice(0, MAX_RESULTS), '[Stopped early. Narrow the search to see the rest.]'].join('\n');
  }
  return found.join('\n') || 'No matches.';
}

/** Run under a time limit, since some patterns take for ever and nothing else could interrupt them. */
function lineMatcher(pattern: RegExp): (lines: string[]) => number[] {
  const scope = createContext({ run: () => {} });
  const script = new Script('run()');
  return (lines) => {
    scope.run = () => lines.flatMap((line, index) => (pattern.test(line) ? index : []));
    try {
      return script.runInContext(scope, { timeout: MATCH_MS });
    } catch (error) {
      throw codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT'
        ? new Error('The pattern is too slow. Simplify it.')
        : error;
    }
  };
}

async function grep(pattern: RegExp, start: string, include: string | undefined, context: ToolContext) {
  const { root, cwd } = context.workspace;
  const [isSecret, matching] = [secretsOf(context.workspace), lineMatcher(pattern)];
  let secrets = 0;
  const found = await search(start, include, context, (file) => {
    // A secret that was named outright has been asked for.
    if (file !== start && isSecret(relative(root, file))) {
      secrets += 1;
      return [];
    }
    let lines: string[];
    try {
      lines = linesOf(readTextFile(file).text);
    } catch (error) {
      if (file === start) throw error;
      return [];
    }
    return matching(lines).map(
      (at) => `${relative(cwd, file)}:${at + 1}:${lines[at]?.slice(0, SHOWN_CHARS).toWellFormed()}`,
    );
  });
  return secrets > 0 ? `${found}\n[Left out: ${count(secrets, 'file')} that may hold secrets.]` : found;
}

export const searchTools = [
  defineTool({
    name: 'glob',
    group: 'read',
    permission: 'read',
    description: 'Find files by a pattern such as "*.ts" or "src/**/test_*". It skips what git ignores.',
    input: { pattern: z.string().min(1).max(1000), path },
    plan: ({ pattern, path }) => ({
      title: `Find ${pattern}${path ? ` in ${path}` : ''}`,
      kind: 'search',
      path: path || '.',
      run: (start, context) => search(start, pattern, context, (file) => [relative(context.workspace.cwd, file)]),
    }),
  }),

  defineTool({
    name: 'grep',
    group: 'read',
    permission: 'read',
    description: 'Find lines that match a JavaScript regular expression. It skips what git ignores.',
    input: {
      pattern: z.string().min(1).max(1000),
      path,
      include: z.string().max(1000).optional().describe('Only files that match this glob'),
      ignore_case: z.boolean().optional(),
    },
    plan({ pattern, path, include, ignore_case }) {
      const expression = new RegExp(pattern, ignore_case ? 'i' : '');
      return {
        title: `Search for ${pattern}${path ? ` in ${path}` : ''}`,
        kind: 'search',
        path: path || '.',
        run: (start, context) => grep(expression, start, include, context),
      };
    },
  }),
];
