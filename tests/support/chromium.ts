import { type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import which from 'which';
import { onStop, type TestNode } from './nodes.ts';

export const CHROMIUM = ['chromium', 'chromium-browser']
  .map((name) => which.sync(name, { nothrow: true }))
  .find((path) => path !== null);

/** Nothing but loopback resolves, and Chromium's own services stay quiet. */
const OFFLINE = [
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--no-proxy-server',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
  '--no-first-run',
];

/** A new browser with nothing stored, which closes at the next `stopAll`. */
export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  if (!CHROMIUM) throw new Error('There is no chromium on PATH.');
  const browser = await chromium.launch({ executablePath: CHROMIUM, args: OFFLINE });
  onStop(() => browser.close());
  return (await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options })).newPage();
}

export async function signIn(page: Page, node: TestNode, cwd?: string): Promise<void> {
  await page.goto((await (await node.api()).signInLink({ cwd })).url);
  await page.getByRole('heading', { name: 'Mesh', exact: true }).waitFor();
}
