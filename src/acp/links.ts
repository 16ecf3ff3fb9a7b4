import { join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { pathInside } from '../base/paths.ts';
import type { ContentBlock } from './content.ts';

/** Stands for the root of the working tree, which has another path on each machine. */
const TREE = 'workspace:///';

function mapUris(blocks: ContentBlock[], change: (uri: string) => string): ContentBlock[] {
  return blocks.map((block) => {
    if (block.type === 'resource_link') return { ...block, uri: change(block.uri) };
    if (block.type !== 'resource') return block;
    return { ...block, resource: { ...block.resource, uri: change(block.resource.uri) } };
  });
}

const rootUrl = (root: string) => pathToFileURL(join(root, sep)).href;

/** The prompt with its links into the tree at `root` made independent of this machine. */
export function portable(prompt: ContentBlock[], root: string | undefined): ContentBlock[] {
  if (root === undefined) return prompt;
  return mapUris(prompt, (uri) => {
    try {
      const url = new URL(uri);
      const inner = pathInside(root, fileURLToPath(url));
      if (inner === undefined) return uri;
      return TREE + pathToFileURL(join(root, inner)).href.slice(rootUrl(root).length) + url.search + url.hash;
    } catch {
      // It is not a link to a file.
      return uri;
    }
  });
}

/** The reverse of `portable`, on the machine where the tree is at `root`. */
export const localized = (prompt: ContentBlock[], root: string): ContentBlock[] =>
  mapUris(prompt, (uri) => (uri.startsWith(TREE) ? rootUrl(root) + uri.slice(TREE.length) : uri));

const PLACES = ['path', 'uri'];
const HOLDERS = ['locations', 'content', 'resource'];

/** An update or tool call with its locations, diffs and links moved from one root to another. */
export function relocated<T>(value: T, from: string, to: string): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((inner) => relocated(inner, from, to)) as T;
  const move = (place: string) => {
    const [old, fresh] = place.startsWith('file:') ? [rootUrl(from), rootUrl(to)] : [`${from}/`, join(to, sep)];
    return `${place}/`.startsWith(old) ? fresh + place.slice(old.length) : place;
  };
  const entries = Object.entries(value).map(([key, inner]) => {
    if (PLACES.includes(key) && typeof inner === 'string') return [key, move(inner)];
    return [key, HOLDERS.includes(key) ? relocated(inner, from, to) : inner];
  });
  return Object.fromEntries(entries);
}
