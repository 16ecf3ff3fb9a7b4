import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { policyNeeded } from '../../src/agents/permissions.ts';
import { scratch } from '../support/nodes.ts';

test.each([
  ['read', 'src/a.ts', 'approve-reads'],
  ['search', '.', 'approve-reads'],
  ['read', '.env.example', 'approve-reads'],
  ['read', '.env.local', 'approve-all'],
  ['read', 'keys/ID_RSA', 'approve-all'],
  ['read', 'to-secret', 'approve-all'],
  ['read', '../other', 'approve-all'],
  ['read', '~/notes', 'approve-all'],
  ['edit', 'new/deep/file', 'approve-edits'],
  ['edit', '.GIT/hooks/pre-commit', 'approve-all'],
  ['edit', 'sub/.claude/settings.json', 'approve-all'],
  ['edit', '.mcp.json', 'approve-all'],
  ['edit', 'outward/file', 'approve-all'],
  ['edit', 'outward/../file', 'approve-all'],
  ['edit', 'dangling', 'approve-all'],
  ['delete', '.', 'approve-all'],
  ['execute', 'src/a.ts', 'approve-all'],
])('%s of %s needs %s', (kind, path, needed) => {
  const root = join(scratch(), 'task');
  mkdirSync(root);
  symlinkSync(scratch(), join(root, 'outward'));
  symlinkSync('../not-there', join(root, 'dangling'));
  symlinkSync('.env', join(root, 'to-secret'));
  expect(policyNeeded({ toolCallId: '1', kind, locations: [{ path }] }, root, root)).toBe(needed);
});

test('an edit that names no path is not taken on trust', () => {
  expect(policyNeeded({ toolCallId: '1', kind: 'edit' }, scratch(), scratch())).toBe('approve-all');
});
