import { describe, expect, it } from 'vitest';
import { ToolCalls } from '../../src/acp/updates.ts';
import { pathsOf } from '../../src/agents/tool-paths.ts';

const at = (...paths: string[]) => paths.map((path) => ({ path }));
const diff = (path: string) => ({ type: 'diff', path, oldText: 'one\n', newText: 'two\n' });
const search = (name: string, rawInput: object) => ({ kind: 'search', name, locations: [], rawInput });

describe('pathsOf', () => {
  it.each<[string, object, string[]]>([
    ["Claude's read", { kind: 'read', locations: at('/w/.env'), rawInput: { file_path: '/w/.env' } }, ['/w/.env']],
    ["Gemini's edit", { kind: 'edit', locations: at('/w/a'), content: [diff('/w/a')] }, ['/w/a']],
    ["OpenCode's write", { kind: 'edit', rawInput: { filepath: '/w/a', diff: 'Index: /w/a' } }, ['/w/a']],
    [
      "Codex's patch that moves one file and deletes another",
      { kind: 'edit', locations: at('/w/a', '/moved', '/w/b'), content: [diff('/moved'), diff('/w/b')] },
      ['/w/a', '/moved', '/w/b'],
    ],
    [
      "OpenCode's patch, without its caption",
      {
        kind: 'edit',
        rawInput: {
          filepath: 'a, b',
          files: [
            { filePath: '/w/a', type: 'move', movePath: '/w/.git/moved' },
            { filePath: '/w/b', type: 'delete' },
          ],
        },
      },
      ['/w/a', '/w/.git/moved', '/w/b'],
    ],
  ])('finds the files of %s', (_name, call, paths) => {
    expect(pathsOf(call)).toEqual(paths);
  });

  it("takes a search without a path to cover the session's directory", () => {
    expect(pathsOf(search('Grep', { pattern: '/api/users' }))).toEqual(['.']);
  });

  it('follows a glob that leaves the directory', () => {
    expect(pathsOf(search('Glob', { pattern: '/etc/*' }))).toContain('/etc/*');
    expect(pathsOf(search('Glob', { pattern: '../../*', path: '/w/src' }))).toContain('/*');
  });

  it('names the files that a search singles out', () => {
    expect(pathsOf(search('Grep', { pattern: 'KEY', glob: '.env' }))).toContain('.env');
    expect(pathsOf(search('grep', { pattern: 'KEY', path: '/w', include: '*.pem' }))).toContain('/w/*.pem');
  });

  it('gives both readings of a path that climbs out of a possible link', () => {
    expect(pathsOf({ kind: 'read', locations: at('/w/link/../../out') })).toEqual(['/w/link/../../out', '/out']);
  });

  it('finds nothing in a search of the web, or in fields of the wrong type', () => {
    expect(pathsOf(search('WebSearch', { query: 'acp' }))).toEqual([]);
    expect(pathsOf({ kind: 'edit', locations: [null, { path: 1 }], content: 'a', rawInput: null })).toEqual([]);
  });
});

describe('a request, laid over what updates said of the same call', () => {
  function mergeToolCall(earlier, later) {
    const calls = new ToolCalls();
    calls.merge(earlier);
    return calls.merge(later);
  }

  it("keeps the file of OpenCode's read, which its request leaves out", () => {
    const update = { kind: 'read', locations: at('a.txt'), rawInput: { filePath: 'a.txt' } };
    expect(pathsOf(mergeToolCall(update, { kind: 'read', locations: [], rawInput: {} }))).toEqual(['a.txt']);
  });

  it('lets the request correct the kind, as Codex does for a command that it showed as a read', () => {
    expect(mergeToolCall({ kind: 'read', locations: at('/w/a') }, { kind: 'execute' }).kind).toBe('execute');
  });
});
