// Usage: npm-registry URL FOLDER... Serves each folder as the one version of its package, to the real npm.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, dirname, join } from 'node:path';

const [url, ...folders] = process.argv.slice(2);
const files = new Map();
for (const folder of folders) {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const { name, version } = manifest;
  const tarball = ['-I', 'gzip -1', '-cf', '-', '-C', dirname(folder), basename(folder)];
  files.set(`/${name}.tgz`, execFileSync('tar', tarball, { maxBuffer: 1 << 28 }));
  const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${name}.tgz` } } };
  files.set(`/${name}`, JSON.stringify({ name, versions, 'dist-tags': { latest: version } }));
}

const { hostname, port } = new URL(url);
createServer((request, response) => {
  const body = files.get(decodeURIComponent(request.url));
  response.writeHead(body ? 200 : 404).end(body);
}).listen(Number(port), hostname, () => console.log('up'));
