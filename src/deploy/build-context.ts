import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { type Header, pack } from 'tar-stream';
import { bundled } from '../base/install.ts';
import { VERSION } from '../base/version.ts';

export interface TarEntry extends Partial<Header> {
  name: string;
  content?: Buffer;
}

const DRIVER = 'libsql';
const PROCESSORS: Record<string, string> = { x86_64: 'x64', amd64: 'x64', aarch64: 'arm64' };

export function tar(entries: TarEntry[]): Promise<Buffer> {
  const archive = pack();
  for (const { content, ...headers } of entries) archive.entry({ mtime: new Date(0), ...headers }, content ?? '');
  archive.finalize();
  return buffer(archive);
}

async function filesIn(dir: string, as: string): Promise<TarEntry[]> {
  const found = await readdir(dir, { recursive: true, withFileTypes: true });
  const paths = found
    .filter((entry) => entry.isFile())
    .map((entry) => relative(dir, join(entry.parentPath, entry.name)));
  return Promise.all(
    paths
      .filter((path) => !path.startsWith('node_modules'))
      .sort()
      .map(async (path) => ({
        name: `${as}/${path.replaceAll(sep, '/')}`,
        mode: 0o755,
        content: await readFile(join(dir, path)),
      })),
  );
}

/** The database driver, with those of its native builds that suit the host, if this machine has any. */
async function driverFiles(architecture: string): Promise<TarEntry[]> {
  const main = createRequire(import.meta.url).resolve(DRIVER);
  const { dependencies, optionalDependencies } = JSON.parse(
    await readFile(join(dirname(main), 'package.json'), 'utf8'),
  );
  const suits = (name: string) => name.includes(`/linux-${PROCESSORS[architecture] ?? architecture}-`);
  const needed = [...Object.keys(dependencies), ...Object.keys(optionalDependencies).filter(suits)];
  const others = needed.map((name) => {
    const dir = createRequire(main)
      .resolve.paths(name)
      ?.map((root) => join(root, name))
      .find(existsSync);
    return dir ? filesIn(dir, `node_modules/${name}`) : [];
  });
  return (await Promise.all([filesIn(dirname(main), `node_modules/${DRIVER}`), ...others])).flat();
}

/** The running package, laid out as the Dockerfile finds it in a checkout. */
export async function buildContext(architecture: string): Promise<{ files: TarEntry[]; digest: string }> {
  const dist = dirname(bundled('cli'));
  const files = [
    { name: 'Dockerfile', content: await readFile(join(dist, 'Dockerfile')) },
    {
      name: 'package.json',
      content: Buffer.from(JSON.stringify({ name: 'acpmesh', version: VERSION, type: 'module' })),
    },
    ...(await Promise.all([filesIn(dist, 'dist'), driverFiles(architecture)])).flat(),
  ];
  const hash = createHash('sha256');
  for (const { name, content = Buffer.alloc(0) } of files) hash.update(`${name}\0${content.length}\0`).update(content);
  return { files, digest: hash.digest('hex') };
}
