import { execFileSync } from 'node:child_process';
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from './nodes.ts';

const SETTINGS = [
  'user.name=Test',
  'user.email=test@example.com',
  'protocol.file.allow=always',
  'init.defaultBranch=main',
  'gc.auto=0',
];

export function git(cwd: string, ...args: string[]): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  return execFileSync('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...args], {
    cwd,
    env,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 1 << 28,
  });
}

export function write(dir: string, files: Record<string, string | Buffer>, mode?: number): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
    if (mode) chmodSync(join(dir, path), mode);
  }
}

export function commitAll(dir: string, message = 'Commit'): void {
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', message, '--allow-empty');
}

/** A new repository with these files committed. */
export function repository(files: Record<string, string | Buffer>, ...initArgs: string[]): string {
  const dir = join(scratch(), 'project');
  mkdirSync(dir);
  git(dir, 'init', '-q', ...initArgs);
  write(dir, files);
  commitAll(dir, 'First');
  return dir;
}

/** Every file and link under `dir` with its exact bytes, names included. An executable's starts with "*", a link's with "@". */
export function contents(dir: string, { withGit = false } = {}, prefix = ''): Record<string, string> {
  const at = (path: string) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path, 'latin1')]);
  const found: Record<string, string> = {};
  for (const name of readdirSync(at(prefix), 'latin1')) {
    const path = prefix + name;
    const stat = lstatSync(at(path));
    if (name === '.git' && !withGit) continue;
    if (stat.isDirectory()) Object.assign(found, contents(dir, { withGit }, `${path}/`));
    else if (stat.isSymbolicLink()) found[path] = `@${readlinkSync(at(path), 'latin1')}`;
    else found[path] = (stat.mode & 0o100 ? '*' : '') + readFileSync(at(path), 'latin1');
  }
  return found;
}
