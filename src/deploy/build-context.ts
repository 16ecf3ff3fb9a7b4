import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import { bundled } from '../base/install.ts';
import { VERSION } from '../base/version.ts';
import { tar } from './tar.ts';

const DRIVER = 'libsql';
const PROCESSORS: Record<string, string> = { x86_64: 'x64', amd64: 'x64', aarch64: 'arm64' };

interface Sent {
  name: string;
  path: string;
}

async function filesIn(dir: string, as: string): Promise<Sent[]> {
  const found = await readdir(dir, { recursive: true, withFileTypes: true });
  return found
    .filter((entry) => entry.isFile())
    .map((entry) => relative(dir, join(entry.parentPath, entry.name)))
    .filter((path) => !path.startsWith('node_modules'))
    .sort()
    .map((path) => ({ name: `${as}/${path.replaceAll(sep, '/')}`, path: join(dir, path) }));
}

/** The database driver, with those of its native builds that suit the host, if this machine has any. */
async function driverFiles(architecture: string): Promise<Sent[]> {
  const main = createRequire(import.meta.url).resolve(DRIVER);
  const manifest = JSON.parse(await readFile(join(dirname(main), 'package.json'), 'utf8'));
  const suits = (name: string) => name.includes(`/linux-${PROCESSORS[architecture] ?? architecture}-`);
  const needed = [...Object.keys(manifest.dependencies), ...Object.keys(manifest.optionalDependencies).filter(suits)];
  const others = needed.map((name) => {
    const roots = createRequire(main).resolve.paths(name) ?? [];
    const dir = roots.map((root) => join(root, name)).find(existsSync);
    return dir ? filesIn(dir, `node_modules/${name}`) : [];
  });
  return (await Promise.all([filesIn(dirname(main), `node_modules/${DRIVER}`), ...others])).flat();
}

const read = (files: Sent[]) =>
  Promise.all(files.map(async ({ name, path }) => ({ name, mode: 0o755, content: await readFile(path) })));

/** The running package, laid out as the Dockerfile finds it in a checkout. */
export async function buildContext(architecture: string): Promise<{ digest: string; archive(): Promise<Buffer> }> {
  const dist = dirname(bundled('cli'));
  const [own, driver] = await Promise.all([filesIn(dist, 'dist'), driverFiles(architecture)]);
  // A published package is told by its manifest, which spares reading 20 MB for a deployment that is unchanged.
  const isManifest = ({ name }: Sent) => name.endsWith('/package.json');
  const files = [
    { name: 'package.json', content: JSON.stringify({ name: 'acpmesh', version: VERSION, type: 'module' }) },
    ...(await read([{ name: 'Dockerfile', path: join(dist, 'Dockerfile') }, ...own, ...driver.filter(isManifest)])),
  ];
  const hash = createHash('sha256');
  for (const { name, content } of files) hash.update(`${name}\0${content.length}\0`).update(content);
  return {
    digest: hash.digest('hex'),
    archive: async () => tar([...files, ...(await read(driver.filter((file) => !isManifest(file))))]),
  };
}
