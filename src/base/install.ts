import { fileURLToPath } from 'node:url';

/** The path of one of the package's programs. Every bundle and chunk is in the same folder. */
export const bundled = (name: string): string => fileURLToPath(new URL(`./${name}.js`, import.meta.url));
