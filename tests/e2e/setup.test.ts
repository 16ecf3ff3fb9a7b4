import { lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { expect, test } from 'vitest';
import { write } from '../support/git.ts';
import { CLI, TestNode } from '../support/nodes.ts';

test('it prints the entry, and writes nothing unasked', async () => {
  const node = new TestNode('solo');
  const { stdout, stderr } = await node.run(['setup', 'opencode', '--approve-reads']);
  expect(JSON.parse(stdout).mcp.acpmesh).toEqual({
    type: 'local',
    command: [process.execPath, CLI, 'mcp', '--approve-reads'],
    environment: { ACPMESH_HOME: node.home },
  });
  expect(stderr).toContain('.config/opencode/opencode.json');
  expect(() => statSync(join(node.env.HOME, '.config'))).toThrow();
});

test('JSON settings keep their comments, mark, line ends, mode and link', async () => {
  const node = new TestNode('solo');
  const before = '\ufeff// Mine\r\n{\r\n\t"theme": {"dark":"One"}, // best\r\n\t"size": 1e1,\r\n}\r\n';
  write(node.env.HOME, { 'dotfiles/zed.json': before, '.config/zed/keep': '' }, 0o640);
  const file = join(node.env.HOME, '.config/zed/settings.json');
  symlinkSync(join(node.env.HOME, 'dotfiles/zed.json'), file);
  expect((await node.json('setup', 'zed', '--write')).changed).toBe(true);
  const after = readFileSync(file, 'utf8');
  expect(after.replace(/\t"agent_servers".*\r\n\t},\r\n/s, '')).toBe(before);
  expect(parseJson(after.slice(1)).agent_servers.acpmesh).toMatchObject({ type: 'custom', args: [CLI, 'acp'] });
  expect([lstatSync(file).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o640]);
  expect((await node.json('setup', 'zed', '--write')).changed).toBe(false);
});

test('TOML settings keep the rest, and the keys that the user added to the entry', async () => {
  const node = new TestNode('solo');
  const [head, tail] = ['model = "x" # mine\n\n', '# The other one\n[mcp_servers.other]\ncommand = "o"\n'];
  const file = join(node.env.HOME, '.codex/config.toml');
  write('/', { [file]: `${head}[mcp_servers.acpmesh]\ncommand = "old"\ntool_timeout_sec = 99\n\n${tail}` });
  await node.json('setup', 'codex', '--write');
  const after = readFileSync(file, 'utf8');
  expect(after.startsWith(head + tail)).toBe(true);
  expect(parseToml(after).mcp_servers.acpmesh).toMatchObject({ command: process.execPath, tool_timeout_sec: 99 });
  expect((await node.json('setup', 'codex', '--write')).changed).toBe(false);
});

test.each([
  ['claude', '.claude.json', '{"a": 1,\n"b" 2}', 'line 2'],
  ['gemini', '.gemini/settings.json', '[]', 'left as it is'],
  ['codex', '.codex/config.toml', 'mcp_servers = { a = { command = "x" } }', 'left as it is'],
])('%s settings that cannot be edited safely are left alone', async (tool, path, text, message) => {
  const node = new TestNode('solo');
  write(node.env.HOME, { [path]: text });
  expect(await node.run(['setup', tool, '--write'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(readFileSync(join(node.env.HOME, path), 'utf8')).toBe(text);
});

test("running it again keeps the policy and the user's variables, unless it names another policy", async () => {
  const node = new TestNode('solo');
  const file = join(node.env.HOME, '.claude.json');
  const old = { command: '/old/node', args: ['/old/cli.js', 'mcp', '--deny-all', '--cwd', '/p'], env: { MINE: '1' } };
  write('/', { [file]: JSON.stringify({ mcpServers: { acpmesh: old } }) });
  const after = async (...flags) => {
    await node.json('setup', 'claude', '--write', ...flags);
    return JSON.parse(readFileSync(file, 'utf8')).mcpServers.acpmesh;
  };
  expect(await after()).toMatchObject({ args: [CLI, 'mcp', '--deny-all', '--cwd', '/p'], env: { MINE: '1' } });
  expect((await after('--approve-reads')).args).toEqual([CLI, 'mcp', '--cwd', '/p', '--approve-reads']);
});
