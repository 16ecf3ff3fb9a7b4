import { build } from 'esbuild';

/** Bundles the web page into `outdir`, and returns the files that went into it. */
export async function buildWeb(outdir: string): Promise<string[]> {
  const { metafile } = await build({
    entryPoints: {
      app: 'src/web/main.tsx',
      style: 'src/web/styles/all.css',
      index: 'src/web/index.html',
      icon: 'src/web/icon.svg',
    },
    outdir,
    bundle: true,
    format: 'esm',
    target: ['chrome123', 'firefox121', 'safari17.5'],
    jsx: 'automatic',
    jsxImportSource: 'preact',
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
    assetNames: 'font',
    minify: true,
    legalComments: 'none',
    logLevel: 'warning',
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}
