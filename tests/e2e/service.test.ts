import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive } from '../../src/base/process-table.ts';
import { linesOf, testAgent } from '../support/agents.ts';
import { CLI, scratch, TestNode } from '../support/nodes.ts';
import { lacks } from '../support/programs.ts';

const AWKWARD = 'a "b" \\c $HOME 100% <&> é';
const config = { agents: { a: testAgent({}, { env: { KEY: '$'.concat('{MY_KEY}') } }) } };

/** A node whose `systemctl` and `launchctl` only note their arguments, and start or stop it when told to. */
function withManagers(behaviour = '') {
  const bin = scratch();
  const acpmesh = `"${process.execPath}" "${CLI}"`;
  const script = `#!/bin/sh
echo "$*" >> "${bin}/calls"
${behaviour}
case "$*" in *restart*|bootstrap*) ${acpmesh} up;; *disable*|bootout*) ${acpmesh} down;; print*) exit 113;; esac`;
  for (const name of ['systemctl', 'launchctl']) writeFileSync(join(bin, name), script, { mode: 0o755 });
  const node = new TestNode('gpu', config, {
    env: { PATH: `${bin}:.:${bin}/100% $x`, MY_KEY: AWKWARD, OTHER_KEY: 'unnamed' },
  });
  const service = (manager, ...args) => node.json('service', ...args, '--manager', manager);
  return { node, bin, service, calls: () => linesOf(join(bin, 'calls')) };
}

test.each([
  ['systemd', ['--user daemon-reload', '--user enable', '--user restart'], ['--user disable --now']],
  ['launchd', ['enable', 'bootout', 'print', 'bootstrap'], ['bootout', 'print']],
])('%s takes over from a running node, and uninstall leaves only the home', async (manager, installing, removing) => {
  const { node, service, calls } = withManagers();
  await node.up();
  const { path, status } = await service(manager, 'install', '--env', 'MY_KEY');
  expect([status.id, isAlive(node.pid), isAlive(status.pid)]).toEqual([node.id, false, true]);
  expect(path.startsWith(node.env.HOME)).toBe(true);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readFileSync(path, 'utf8')).not.toContain('unnamed');

  expect(await service(manager, 'uninstall')).toEqual({ path, removed: true });
  expect([existsSync(path), existsSync(join(node.home, 'key.json'))]).toEqual([false, true]);
  expect((await service(manager, 'uninstall')).removed).toBe(false);
  expect(calls()).toEqual([...installing, ...removing].map((start) => expect.stringMatching(`^${start}`)));
});

test('without a manager, or a variable that the config needs, nothing changes', async () => {
  const { node, service, calls } = withManagers('echo Failed to connect to bus >&2; exit 1');
  await node.up();
  expect((await service('systemd', 'install')).error.message).toMatch(/MY_KEY is not set.*--env NAME/s);
  expect((await service('systemd', 'install', '--env', 'MY_KEY=secret')).error.message).not.toContain('secret');
  expect(calls()).toEqual([]);
  expect((await service('systemd', 'install', '--env', 'MY_KEY')).error.message).toMatch(
    /connect to bus.*user manager/s,
  );
  const { path } = await service('systemd', 'install', '--env', 'MY_KEY', '--print');
  expect([existsSync(path), isAlive(node.pid)]).toEqual([false, true]);
});

test('a key that a preset takes from the shell is named, and not stored', async () => {
  const node = new TestNode(
    'gpu',
    { agents: { claude: { preset: 'claude' } } },
    { env: { ANTHROPIC_API_KEY: 'sk-test' } },
  );
  expect(await node.run(['service', 'install', '--print'])).toMatchObject({
    stdout: expect.not.stringContaining('sk-test'),
    stderr: expect.stringContaining('--env ANTHROPIC_API_KEY'),
  });
});

test.skipIf(lacks('systemd-analyze'))('systemd reads the unit, and its variables, as they were meant', async () => {
  const { bin, service } = withManagers();
  const unit = join(bin, 'acpmesh.service');
  writeFileSync(unit, (await service('systemd', 'install', '--env', 'MY_KEY', '--print')).text);
  const verify = (level) =>
    spawnSync('systemd-analyze', ['verify', '--man=no', unit], {
      env: { PATH: process.env.PATH, SYSTEMD_LOG_LEVEL: level },
      encoding: 'utf8',
    });
  expect(verify('info')).toMatchObject({ status: 0, stderr: expect.not.stringContaining('acpmesh.service') });
  const { stdout } = verify('debug');
  expect(stdout).toContain(`Environment: MY_KEY=${AWKWARD}\n`);
  expect(stdout).toContain(`Environment: PATH=${bin}:${bin}/100% $x\n`);
});

test("the property list holds the node's command and variables", async () => {
  const { node, service } = withManagers();
  const { text: input } = await service('launchd', 'install', '--env', 'MY_KEY', '--print');
  const toJson = 'import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))';
  expect(JSON.parse(execFileSync('python3', ['-c', toJson], { input, encoding: 'utf8' }))).toMatchObject({
    ProgramArguments: [process.execPath, CLI, 'serve'],
    EnvironmentVariables: { MY_KEY: AWKWARD, ACPMESH_HOME: node.home },
    KeepAlive: { SuccessfulExit: false },
  });
});
