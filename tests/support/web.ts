import { expect } from 'vitest';
import { CHROMIUM, newPage, signIn } from './chromium.ts';
import { describeUnless } from './hosts.ts';
import { onStop } from './nodes.ts';

export const describeInChromium = (name, body) =>
  describeUnless(!CHROMIUM && 'there is no chromium on PATH', name, body);

/** The node's page, signed in. The test fails if the page throws, breaks its content policy or asks another host. */
export async function openPage(node, { cwd, ...options } = {}) {
  const page = await newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(node.url) || faults.push(request.url()));
  onStop(() => expect.soft(faults).toEqual([]));
  await signIn(page, node, cwd);
  return page;
}

export const visit = (page, path) => page.goto(new URL(`#/${path}`, page.url()).href);

export const press = (within, name) => within.getByRole('button', { name, exact: true }).click();

/** Waits until the element's text holds this. */
export const reads = (locator, text) => expect.poll(() => locator.innerText()).toMatch(text);
