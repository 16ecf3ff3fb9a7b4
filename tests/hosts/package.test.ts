import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, Running, scratch } from '../support/nodes.ts';

/** A repository of the files as they are now, committed or not. */
function copyOfCheckout() {
  const dir = scratch();
  const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8' });
  const files = git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  const deleted = git(ROOT, 'ls-files', '-z', '--deleted').split('\0');
  for (const file of files) if (!deleted.includes(file)) cpSync(join(ROOT, file), join(dir, file));
  git(dir, 'init', '-q');
  git(dir, 'add', '.');
  git(dir, '-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Test');
  return dir;
}

async function run(argv, cwd) {
  // npm passes its own settings to scripts, and they would point an inner npm at this checkout.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(config_(local_|global_)?prefix|package|lifecycle)/.test(name),
    ),
  );
  const running = new Running(argv, { cwd, env });
  running.child.stdin.end();
  const result = await running.done;
  expect(result).toMatchObject({ code: 0 });
  return result;
}

// These download packages, so they run only in CI.
describe.runIf(process.env.CI === 'true')('installed globally, outside the checkout', () => {
  test.each(['tarball', 'git URL'])('from a %s, it runs the demo', { timeout: 900_000 }, async (source) => {
    const [checkout, prefix] = [copyOfCheckout(), scratch()];
    mkdirSync(join(prefix, 'lib'));
    const install = ['npm', 'install', '--global', '--prefix', prefix];
    if (source === 'tarball') {
      const packed = (await run(['npm', 'pack', '--silent'], checkout)).stdout.trim().split('\n').at(-1);
      const { stderr } = await run([...install, '--ignore-scripts', join(checkout, packed)], prefix);
      expect(stderr).not.toContain('EBADENGINE');
    } else await run([...install, '--install-links', `git+file://${checkout}`], prefix);
    expect((await run([join(prefix, 'bin/acpmesh'), 'demo'], prefix)).stdout).toContain('The demo has cleaned up');
  });
});
