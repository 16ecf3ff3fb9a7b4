import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { counted, shown, steps, testAgent } from '../support/agents.ts';
import { startMesh, startNode } from '../support/nodes.ts';
import { describeInChromium, openPage, press, reads, visit } from '../support/web.ts';

const worker = { agents: { a: testAgent({}, { slots: 4 }) } };

describeInChromium('the mesh on the web page', () => {
  test('a stranger is seen, invited, shown with its load, disabled and removed', async () => {
    const gpu = await startNode('gpu', worker);
    const laptop = await startNode('laptop', { peers: [gpu.address] });
    const page = await openPage(laptop);
    await reads(page.getByRole('list', { name: 'Seen nearby' }), 'gpu');
    await press(page, 'Invite a node');
    await page.getByLabel('Role').selectOption('worker');
    await press(page, 'Create the invite');
    await gpu.run((await page.getByText('acpmesh join').innerText()).split(' ').slice(1));
    await page.keyboard.press('Escape');
    await reads(page.locator(':focus'), 'Invite a node');

    const card = page.getByRole('article').filter({ hasText: 'gpu' });
    const api = await laptop.api();
    const task = await api.delegate({ to: 'gpu', prompt: steps({ sleep: 60_000 }) });
    await reads(card, /Online.*worker.*1\/4 slots/s);
    await api.cancel(task);
    await page.reload();
    await reads(card, /0\/4 slots.*peak 1 of 4/s);

    await press(card, 'Disable gpu');
    await reads(card, 'Disabled');
    expect((await api.peers()).peers).toMatchObject([{ enabled: false }]);
    await press(card, 'Enable gpu');
    await reads(card, 'Online');
    await press(card, 'Remove gpu');
    await press(page, 'Keep it');
    expect(await laptop.states()).toEqual({ gpu: 'online' });
    await press(card, 'Remove gpu');
    await press(page.getByRole('dialog'), 'Remove');
    await card.waitFor({ state: 'detached' });
    expect((await laptop.states()).gpu).not.toBe('online');
  });

  test("other members' requests show once each, in order of arrival, with the exact command or edit, and are answered", async () => {
    const { laptop, desk } = await startMesh({ laptop: {}, desk: {}, gpu: worker });
    const page = await openPage(laptop);
    await visit(page, 'approvals');
    await reads(page.getByRole('main'), 'Nothing is waiting');
    const api = await desk.api();
    const run = { title: 'List files', rawInput: { command: ['sh', '-c', 'ls\r\u202e; touch x'] } };
    const edit = { kind: 'edit', content: [{ type: 'diff', path: '/etc/motd', oldText: 'a\nb\n', newText: 'a\nc\n' }] };
    const gate = join(desk.dir, 'gate');
    const fanout = await api.fanout({ to: ['gpu'], prompt: steps({ until: gate }, { ask: edit }) });
    const task = await api.delegate({ to: 'gpu', prompt: steps({ ask: run }) });
    const requests = page.locator('.request');
    await requests.waitFor();
    writeFileSync(gate, '');
    await expect
      .poll(() => requests.allInnerTexts())
      .toEqual([
        expect.stringContaining("sh -c 'ls\\u000d\\u202e; touch x'"),
        expect.stringMatching(/gpu\/a wants to edit a file.*\/etc\/motd.*-\s+b.*\+\s+c/s),
      ]);
    await expect.poll(() => page.title()).toMatch(/^\(2\)/);

    await press(requests.first(), 'Approve once');
    expect(await api.wait(task)).toMatchObject({ text: '[id-allow_once]' });
    await expect.poll(() => requests.count()).toBe(1);
    // What the second half of a double click sends.
    await page.getByRole('button', { name: 'Approve once' }).dispatchEvent('click', { detail: 2 });
    await press(page, 'Deny');
    expect(await api.wait(fanout)).toMatchObject({ results: [{ text: '[id-reject_once]' }] });
  });

  test('the page comes back by itself after its node is killed, with no gap or repeat', async () => {
    const { laptop, gpu } = await startMesh({ laptop: {}, gpu: worker });
    const gate = join(gpu.dir, 'gate');
    const prompt = steps({ count: { to: 50 } }, { until: gate }, { count: { to: 200, pause: 1 } });
    const { id } = await (await laptop.api()).delegate({ to: 'gpu', prompt });
    const page = await openPage(laptop);
    await visit(page, `tasks/${id}`);
    const answer = async () => (await page.locator('.markdown').allInnerTexts()).join('');
    await expect.poll(answer).toBe(counted(50));
    await laptop.kill();
    await reads(page.getByRole('main'), 'Reconnecting to laptop');
    expect(await page.getByRole('button', { name: 'Cancel' }).isDisabled()).toBe(true);
    writeFileSync(gate, '');
    await expect.poll(shown(gpu, id)).toMatchObject({ state: 'completed' });
    await laptop.up();
    await expect.poll(answer).toBe(counted(50) + counted(200));
    await page.getByText('Reconnecting').waitFor({ state: 'detached' });
  });
});
