import { chmodSync, cpSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { buildWeb } from './build-web.ts';
import { declarations } from './declarations.ts';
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

/** The AI SDK imports zod whole, which would make every program load zod's messages in every language. */
const englishOnly: Plugin = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /[\\/]zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/** Several builds can be tested side by side. The folder must be inside the checkout, to find the driver. */
const out = process.env.ACPMESH_BUILD_DIR ?? '.';

rmSync(`${out}/dist`, { recursive: true, force: true });
const { metafile } = await build({
  ...common,
  entryPoints: {
    index: 'src/client/index.ts',
    cli: 'src/cli/main.ts',
    daemon: 'src/node/daemon.ts',
    container: 'src/node/container.ts',
    agent: 'src/builtin/main.ts',
    'demo-agent': 'src/cli/demo/agent.ts',
  },
  outdir: `${out}/dist`,
  chunkNames: 'chunk-[hash]',
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  metafile: true,
  // Its default build loads its parts in a way that no bundler can follow.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  plugins: [englishOnly],
  external: ['libsql', 'bufferutil', 'utf-8-validate', 'cpu-features', '*.node'],
  // ssh2 reads it as it loads.
  define: { __dirname: '"."' },
});
writeFileSync(`${out}/dist/index.d.ts`, declarations());
cpSync('Dockerfile', `${out}/dist/Dockerfile`);
chmodSync(`${out}/dist/cli.js`, 0o755);
cpSync('library', `${out}/dist/library`, { recursive: true });
const webInputs = await buildWeb(`${out}/dist/web`);
writeNotices([...Object.keys(metafile.inputs), ...webInputs], `${out}/dist/THIRD-PARTY-NOTICES.txt`);

if (existsSync('tests/programs')) {
  await build({
    ...common,
    entryPoints: readdirSync('tests/programs').map((file) => `tests/programs/${file}`),
    outdir: `${out}/build`,
  });
}
