import type { Tree } from './tree.ts';

export const FALLBACK_AUTHOR = { 'user.name': 'acpmesh', 'user.email': 'acpmesh@localhost' };

/** The caller's settings as a config file. The values hold no control characters, so JSON's quoting is git's. */
export const configText = (settings: Tree['settings']): string =>
  Object.entries(settings)
    .map(([key, value]) => `[${key.replace('.', ']\n')} = ${JSON.stringify(value)}\n`)
    .join('');
