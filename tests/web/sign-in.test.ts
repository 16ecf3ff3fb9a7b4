import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { openDatabase } from '../../src/base/database.ts';
import { SignIns } from '../../src/node/http/sign-ins.ts';
import { newPage } from '../support/chromium.ts';
import { write } from '../support/git.ts';
import { onStop, scratch, startNode, TestNode } from '../support/nodes.ts';
import { onTerminal } from '../support/terminal.ts';
import { describeInChromium, press, reads } from '../support/web.ts';

const send = (node, path, secret, method = 'GET', headers = {}) =>
  fetch(node.url + path, { method, headers: { authorization: `Bearer ${secret}`, ...headers } });
const newCode = async (node) => (await (await node.api()).signInLink()).url.split('/').at(-1);
const newKey = async (node) => (await (await send(node, '/sign-in', await newCode(node), 'POST')).json()).key;

/** The open socket, or why it was refused. */
function socketWith(node, key, origin = node.url) {
  const socket = new WebSocket(`${node.url}/acp`, ['acpmesh', `acpmesh.key.${key}`], { origin });
  onStop(() => socket.terminate());
  return once(socket, 'open').then(() => socket, String);
}

test("a link's code is traded once for a key, which opens only the WebSocket and only from the page's origin", async () => {
  const node = await startNode('laptop');
  const code = await newCode(node);
  expect(await socketWith(node, code)).toContain('401');
  expect((await send(node, '/sign-in', code, 'POST', { origin: 'http://127.0.0.1:1' })).status).toBe(403);
  const granted = await send(node, '/sign-in', code, 'POST');
  const { key } = await granted.json();
  expect(granted.headers.has('set-cookie')).toBe(false);
  expect((await send(node, '/sign-in', code, 'POST')).status).toBe(401);
  expect((await send(node, '/healthz', key)).status).toBe(401);
  expect(await socketWith(node, key, 'http://127.0.0.1:1')).toContain('403');
  expect((await socketWith(node, key)).protocol).toBe('acpmesh');
  for (const file of readdirSync(node.home, { withFileTypes: true }).filter((entry) => entry.isFile()))
    expect(readFileSync(join(node.home, file.name), 'latin1')).not.toContain(key);
});

test('signing out cuts that browser alone, --sign-out cuts all, and so does a new token', async () => {
  const node = await startNode('laptop');
  const [one, other, unused] = [await newKey(node), await newKey(node), await newCode(node)];
  const [first, second] = [await socketWith(node, one), await socketWith(node, other)];
  await Promise.all([once(first, 'close'), send(node, '/sign-in', one, 'DELETE')]);
  expect(await socketWith(node, one)).toContain('401');
  expect(second.readyState).toBe(WebSocket.OPEN);

  const [, { stdout }] = await Promise.all([once(second, 'close'), node.run(['ui', '--sign-out'])]);
  expect(stdout).toBe('Signed out 1 browser.\n');
  expect((await send(node, '/sign-in', unused, 'POST')).status).toBe(401);

  const key = await newKey(node);
  await node.run(['down']);
  rmSync(join(node.home, 'token'));
  await node.up();
  expect(await socketWith(node, key)).toContain('401');
});

test('a link lasts five minutes, and a sign-in a week', () => {
  const db = openDatabase(join(scratch(), 'db'));
  vi.useFakeTimers();
  onStop(() => [vi.useRealTimers(), db.close()]);
  const signIns = new SignIns(db, 'token');
  const [early, late] = [signIns.offer(), signIns.offer()];
  vi.advanceTimersByTime(299_000);
  const { key } = signIns.redeem(early.code);
  vi.advanceTimersByTime(2000);
  expect(signIns.redeem(late.code)).toBeUndefined();
  vi.advanceTimersByTime(6 * 86_400_000);
  expect(signIns.expiryOf(key)).toBeDefined();
  vi.advanceTimersByTime(86_400_000);
  expect(signIns.expiryOf(key)).toBeUndefined();
});

test('the page comes with a strict content policy, and no other file is served', async () => {
  const node = await startNode('laptop');
  const policy = (await fetch(node.url)).headers.get('content-security-policy');
  expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|http/);
  expect((await fetch(`${node.url}/cli.js`)).status).toBe(401);
});

test.runIf(process.platform === 'linux')(
  '`ui` opens a browser from a terminal, and otherwise only prints',
  async () => {
    const node = await startNode('laptop');
    const opened = join(node.dir, 'opened');
    write(node.dir, { 'bin/xdg-open': `#!/bin/sh\necho "$1" >> ${opened}\n` }, 0o755);
    const env = { PATH: `${node.dir}/bin:${process.env.PATH}` };
    expect((await node.run(['ui'], { env })).stdout).toMatch(/^http:\S+#\/sign-in\/[\w-]{43}\n$/);
    await onTerminal(node, ['ui', '--no-open'], env).done;
    const { stdout } = await onTerminal(node, ['ui'], env).done;
    await expect.poll(() => existsSync(opened) && readFileSync(opened, 'utf8')).toBe(`${/http:\S+/.exec(stdout)}\n`);
  },
);

describeInChromium('signing in', () => {
  test('a link works once and leaves no cookie, and the page follows a sign-out', async () => {
    const node = await startNode('laptop');
    const page = await newPage();
    const title = page.getByRole('heading', { level: 1 });
    await page.goto(node.url);
    await reads(title, 'Sign in to acpmesh');
    const { url } = await node.json('ui');
    await page.goto(url);
    await reads(title, 'Mesh');
    expect(page.url()).toBe(`${node.url}/#/`);
    expect(await page.context().cookies()).toEqual([]);
    await page.reload();
    await page.getByRole('link', { name: 'New task' }).click();
    expect(await page.getByLabel('Repository').inputValue()).toBe(node.cwd);

    await node.run(['ui', '--sign-out']);
    await reads(title, 'Sign in to acpmesh');
    expect(await page.evaluate(() => localStorage.length)).toBe(0);
    await page.goto(url);
    await reads(title, 'That link no longer works');
    await page.goto((await node.json('ui')).url);
    await page.getByRole('link', { name: 'Tasks' }).click();
    await reads(page.getByRole('main'), 'No tasks yet');
  });

  test('`demo --ui` keeps its mesh up for the page, until it is interrupted', async () => {
    const node = new TestNode('unused');
    const demo = node.spawn(['demo', '--ui'], { env: { TMPDIR: node.cwd } });
    onStop(() => demo.child.kill('SIGINT') && demo.done);
    await expect.poll(() => demo.stdout, { timeout: 100_000 }).toContain('until you press Ctrl-C');
    const page = await newPage();
    await page.goto(/http:\S+sign-in\S+/.exec(demo.stdout)[0]);
    await page.getByRole('link', { name: 'Approvals' }).click();
    await press(page, 'Approve once');
    await reads(page.getByRole('main'), 'Nothing is waiting');
    demo.child.kill('SIGINT');
    expect((await demo.done).stdout).toContain('The demo has cleaned up');
    expect(readdirSync(node.cwd)).toEqual([]);
  }, 150_000);
});
