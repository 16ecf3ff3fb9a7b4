import { chmodSync, existsSync, readdirSync, rmSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { buildWeb } from './build-web.ts';
import { writeNotices } from './notices.ts';

// Everything but the native SQLite driver is bundled: the node starts several times faster, users get
// no engine warnings from libp2p's dependencies, and `deploy` has one folder to ship.
const common: BuildOptions = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
  legalComments: 'none',
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
};

/** Several builds can be tested side by side. The folder must be inside the checkout, to find the driver. */
const out = process.env.ACPMESH_BUILD_DIR ?? '.';

rmSync(`${out}/dist`, { recursive: true, force: true });
const { metafile } = await build({
  ...common,
  entryPoints: { cli: 'src/cli/main.ts', daemon: 'src/node/daemon.ts', 'demo-agent': 'src/cli/demo/agent.ts' },
  outdir: `${out}/dist`,
  chunkNames: 'chunk-[hash]',
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  external: ['libsql', 'bufferutil', 'utf-8-validate'],
});
chmodSync(`${out}/dist/cli.js`, 0o755);
const webInputs = await buildWeb(`${out}/dist/web`);
writeNotices([...Object.keys(metafile.inputs), ...webInputs], `${out}/dist/THIRD-PARTY-NOTICES.txt`);

if (existsSync('tests/programs')) {
  await build({
    ...common,
    entryPoints: readdirSync('tests/programs').map((file) => `tests/programs/${file}`),
    outdir: `${out}/build`,
  });
}
