import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, runTask, shown, steps, testAgent } from '../support/agents.ts';
import { CLI, scratch, startNode, TestNode } from '../support/nodes.ts';
import { lacks } from '../support/programs.ts';
import { onTerminal } from '../support/terminal.ts';

const offered = async (node, ...words) =>
  (await node.run(['__complete', '--', ...words])).stdout.split('\n').flatMap((line) => line.split('\t')[0] || []);

test('commands, options and choices need no node', async () => {
  const node = new TestNode('gpu');
  expect(await offered(node, 'do')).toEqual(['down', 'doctor']);
  expect(await offered(node, '_')).toEqual([]);
  expect(await offered(node, 'service', 'un')).toEqual(['uninstall']);
  expect(await offered(node, 'invite', '--ro')).toEqual(['--role']);
  expect(await offered(node, 'invite', '--uses', '2', '--role', '')).toEqual(['member', 'worker']);
  expect(await node.run(['__complete', '--', 'show', ''])).toEqual({ code: 0, stdout: '', stderr: '' });
});

test('task ids are those that the command could use', async () => {
  const node = await startNode('gpu', { agents: { a: testAgent() } });
  const ended = await runTask(node, { to: 'gpu', prompt: 'hi' });
  const { id } = await (await node.api()).delegate({ id: 'my-own-long-id', to: 'gpu', prompt: steps({ ask: {} }) });
  await expect.poll(shown(node, id)).toMatchObject({ state: 'waiting' });
  expect(await offered(node, 'show', '')).toEqual([id, ended.id.slice(0, 8)]);
  expect(await offered(node, 'approve', '')).toEqual([id]);
  expect(await offered(node, 'send', id, '')).toEqual([]);
});

const SHELLS = {
  bash: [['--norc', '-i'], 'eval "$(acpmesh completion bash)"'],
  zsh: [['-f', '-i'], 'autoload -U compinit; compinit -u -D; eval "$(acpmesh completion zsh)"'],
  fish: [['--no-config', '-i'], 'acpmesh completion fish | source'],
};

for (const [shell, [flags, setUp]] of Object.entries(SHELLS)) {
  test.skipIf(lacks(shell))(`${shell} completes commands, targets and ids on Tab, and a name stays text`, async () => {
    const name = "gpu: $(touch run) 'x";
    const node = await startNode(name, { agents: { claude: testAgent() } });
    await runTask(node, { id: 'task-one', to: name, prompt: 'a: b' });
    writeFileSync(join(node.cwd, 'prompt.txt'), '');
    // It notes a finished line, in place of running it.
    const bin = scratch();
    const script = `#!/bin/sh
case $1 in __complete|completion) exec "${process.execPath}" "${CLI}" "$@";; esac
(IFS='|'; printf '%s\\n' "$*") >> "${bin}/lines"`;
    writeFileSync(join(bin, 'acpmesh'), script, { mode: 0o755 });
    const terminal = onTerminal({ ...node, argv: () => [shell, ...flags] }, [], { PATH: `${bin}:${process.env.PATH}` });
    const enter = async (keys, line) => {
      const before = linesOf(join(bin, 'lines')).length;
      terminal.child.stdin.write(`${keys}\n`);
      await expect.poll(() => linesOf(join(bin, 'lines'))[before]).toBe(line);
    };

    await enter(`${setUp}; acpmesh ready`, 'ready');
    await enter('acpmesh deleg\t--agent cl\t-f prom\t', 'delegate|--agent|claude|-f|prompt.txt');
    await enter('acpmesh delegate --to g\t/c\t', `delegate|--to|${name}/claude`);
    await enter('acpmesh invite --role=w\t', 'invite|--role=worker');
    await enter('acpmesh show ta\t', 'show|task-one');
    expect(existsSync(join(node.cwd, 'run'))).toBe(false);
    terminal.child.stdin.write('exit\n');
    await terminal.done;
  });
}
