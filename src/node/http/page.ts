import { readFile } from 'node:fs/promises';
import type { Route } from './route.ts';

/** Only the page's own files, and no way to turn text into markup or code. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-dns-prefetch-control': 'off',
  'cache-control': 'no-cache',
};

const file = (name: string, type: string): Route => ({
  open: true,
  load: () => async (_, response) => {
    const body = await readFile(new URL(`./web/${name}`, import.meta.url));
    response.writeHead(200, { ...HEADERS, 'content-type': type }).end(body);
  },
});

/** The web page's files. They are the same on every node and tell nothing about it, so they need no token. */
export const pageRoutes: Record<string, Route> = {
  '/': file('index.html', 'text/html; charset=utf-8'),
  '/app.js': file('app.js', 'text/javascript; charset=utf-8'),
  '/style.css': file('style.css', 'text/css; charset=utf-8'),
  '/font.woff2': file('font.woff2', 'font/woff2'),
  '/icon.svg': file('icon.svg', 'image/svg+xml'),
};
