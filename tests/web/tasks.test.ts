import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runTask, shown, steps, testAgent } from '../support/agents.ts';
import { debaters } from '../support/debaters.ts';
import { repository } from '../support/git.ts';
import { startMesh, startNode } from '../support/nodes.ts';
import { describeInChromium, openPage, press, reads, visit } from '../support/web.ts';

const worker = { agents: { a: testAgent({}, { slots: 8, reuse: true }) } };
const tool = (toolCallId, fields, sessionUpdate = 'tool_call') => ({
  update: { sessionUpdate, toolCallId, ...fields },
});
const plan = (status) => ({ update: { sessionUpdate: 'plan', entries: [{ content: 'Look around', status }] } });
const idOf = (page) => page.url().split('/')[5];

describeInChromium('tasks on the web page', () => {
  test('a delegation streams, shows its diff, takes a follow-up and is cancelled', async () => {
    const { laptop, gpu } = await startMesh({ laptop: {}, gpu: worker });
    const page = await openPage(laptop, { cwd: repository({ 'a.txt': 'old\n', 'gone.txt': 'bye\n' }) });
    const [main, gate] = [page.getByRole('main'), join(gpu.dir, 'gate')];
    await visit(page, 'new');
    await page.getByLabel('Send to').selectOption({ label: 'gpu/a' });
    await page
      .getByLabel('Prompt')
      .fill(
        steps(
          plan('pending'),
          tool('t', { title: 'List files', rawInput: { command: 'ls' } }),
          { say: 'So **far' },
          { say: '**' },
          { until: gate },
          plan('completed'),
          tool('t', { status: 'completed', rawOutput: '\u001b[32mtwo files' }, 'tool_call_update'),
          { write: ['a.txt', 'new\n'] },
          { sh: "rm gone.txt; printf '\\0' > 'b é.bin'" },
        ),
      );
    await page.keyboard.press('Control+Enter');
    await reads(main.locator('strong'), 'far');
    await reads(main, /Running.*0 of 1 done/s);
    writeFileSync(gate, '');
    await reads(main, /Completed.*1 of 1 done/s);
    await main.locator('summary').click();
    await reads(main.locator('details'), /List files\s+ls\s+two files/);

    await page.getByRole('link', { name: 'Changes' }).click();
    await reads(main, /a\.txt.*-\s+old.*\+\s+new.*b é\.bin\s+new, binary.*gone\.txt\s+deleted/s);

    await page.getByLabel('Follow up').fill(steps({ sh: 'rev a.txt' }, { sleep: 60_000 }));
    await press(page, 'Send');
    await reads(main.locator('.markdown').last(), 'wen');
    await press(page, 'Cancel');
    await expect.poll(shown(gpu, idOf(page))).toMatchObject({ state: 'cancelled', turns: 2 });
    await reads(main.locator('.ending').last(), 'Cancelled');
  });

  test('a fan-out and a debate start from the composer, and a refusal keeps what was typed', async () => {
    const cast = debaters();
    cast.follow({
      A: [
        { answer: 'no', reason: 'Too soon.' },
        { answer: 'yes', reason: 'Fine.', changed: 'The numbers.', until: cast.gate },
      ],
      B: [{ answer: 'yes', reason: 'It pays.' }],
      C: [{ answer: 'no', reason: 'Never.' }],
    });
    const arguing = cast.agent({ reuse: true });
    const agents = {
      good: { program: ['touch', 'done'] },
      bad: { program: ['echo', 'gave up'] },
      x: arguing,
      y: arguing,
      z: arguing,
    };
    const page = await openPage(await startNode('laptop', { agents }), { cwd: repository({ 'a.txt': '' }) });
    async function compose(kind, ...targets) {
      await visit(page, 'new');
      await page.getByRole('radio', { name: kind }).check();
      await page.locator('textarea').fill('Shall we?');
      for (const target of targets) await page.getByRole('checkbox', { name: `laptop/${target}` }).check();
    }
    await compose('Fan out', 'bad', 'good');
    await page.getByLabel('Check').fill('ls done');
    await page.getByLabel('Approve without asking').selectOption('approve-all');
    await press(page, 'Fan out');
    await reads(page.getByRole('article').first(), /laptop\/good\s+Best.*Check passed.*done\s+new/s);
    await reads(page.getByRole('article').last(), /laptop\/bad.*gave up.*Check failed.*No such file/s);

    await compose('Debate', 'x', 'y', 'z');
    await page.getByLabel('Moderator').selectOption({ label: 'None: the debaters vote' });
    await page.getByLabel('Possible answers').fill('yes');
    await press(page, 'Start the debate');
    await reads(page.getByRole('alert'), 'Give at least two');
    await page.getByLabel('Possible answers').fill('yes, no');
    await page.getByLabel('Most rounds').fill('2');
    await press(page, 'Start the debate');
    await reads(page.getByRole('main'), 'Round 2 of at most 2');
    writeFileSync(cast.gate, '');
    await reads(page.locator('.outcome'), /Majority\s+yes.*Dissent.*laptop\/z\s+no\s+Never/s);
    await reads(page.locator('.round').last(), /laptop\/x\s+no\s+yes.*Changed its mind. The numbers/s);
  });

  test("the list pages, searches and filters, takes in peers' tasks, and works by keyboard", async () => {
    const { laptop, gpu } = await startMesh({ laptop: worker, gpu: worker });
    await runTask(gpu, { to: 'gpu', prompt: steps({ fail: { message: 'the oldest' } }) });
    for (let i = 1; i <= 55; i++) await runTask(laptop, { to: 'laptop', prompt: `job ${i}.` });
    const page = await openPage(laptop);
    const rows = page.getByRole('list', { name: 'Tasks' }).getByRole('link');
    const titles = () => rows.locator('.what').allInnerTexts();
    await visit(page, 'tasks');
    await expect.poll(titles).toHaveLength(50);
    await runTask(gpu, { to: 'gpu', prompt: 'the newest' });
    await reads(rows.first(), 'the newest');
    await press(page, 'Older');
    await expect
      .poll(titles)
      .toEqual([...[5, 4, 3, 2, 1].map((i) => `job ${i}.`), expect.stringContaining('the oldest')]);
    await press(page, 'Failed');
    await expect.poll(titles).toEqual([expect.stringContaining('the oldest')]);
    await page.getByLabel('Search tasks').pressSequentially('job 5');
    await reads(page.getByRole('main'), 'No task matches');
    await press(page, 'All');
    await expect.poll(titles).toHaveLength(7);
    await rows.first().focus();
    for (const key of ['ArrowDown', 'ArrowDown', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
    await reads(page.getByRole('heading', { level: 1 }), 'job 54.');
    await page.goBack();
    expect(await page.getByLabel('Search tasks').inputValue()).toBe('job 5');
  });

  test("an agent's output stays text and loads nothing, whatever shape it has", async () => {
    const node = await startNode('laptop', worker);
    const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
    const say = `${markup}\n\n![cat](http://127.0.0.1:1/cat.png) [one](javascript:alert(1)) [two](#/new) [three](https://example.com/)\n\n${'> '.repeat(500)}deep`;
    const { id } = await runTask(node, {
      to: 'laptop',
      prompt: steps(
        { say },
        tool('t', { title: markup, content: [null, 7, { type: 'diff', path: {} }], locations: 'x' }),
        tool(null, { title: {}, kind: 'constructor' }),
        { update: { sessionUpdate: 'plan', entries: [null] } },
        {
          update: {
            sessionUpdate: 'agent_message_chunk',
            content: { type: 'image', mimeType: 'image/svg+xml', data: 'AA==' },
          },
        },
        { update: { sessionUpdate: 'unheard_of' } },
        { say: 'The end' },
      ),
    });
    const page = await openPage(node);
    await visit(page, `tasks/${id}`);
    const transcript = page.locator('.transcript');
    await reads(transcript.locator('.markdown').last(), 'The end');
    for (const summary of await transcript.locator('summary').all()) await summary.click();
    await reads(transcript.locator('.markdown').first(), markup);
    expect(await transcript.locator('img, script').count()).toBe(0);
    expect(await transcript.getByRole('link').allInnerTexts()).toEqual(['[image: cat]', 'three']);
  });

  test('a long transcript is drawn a part at a time, and does not move under a reader', async () => {
    const node = await startNode('laptop', worker);
    const gate = join(node.dir, 'gate');
    const lines = (from, to) => ({ sh: `seq -f 'line %g' ${from} ${to}` });
    const { id } = await (await node.api()).delegate({
      to: 'laptop',
      prompt: steps(lines(1, 30_000), { until: gate }, lines(30_001, 40_000)),
    });
    const page = await openPage(node);
    await visit(page, `tasks/${id}`);
    const transcript = page.locator('.transcript');
    await reads(transcript, /line 30000\s+Working/);
    expect(await transcript.innerText()).not.toContain('line 15000');
    await press(page, 'Go to the start');
    writeFileSync(gate, '');
    await reads(page.locator('.task-head'), 'Completed');
    await reads(transcript, /line 1\n/);
    expect(await page.evaluate(() => scrollY)).toBe(0);
    await press(page, 'Show later');
    await expect.poll(() => transcript.innerText()).not.toMatch(/line 1\n/);
    await press(page, 'Go to the end');
    await reads(transcript, /line 40000\s+Completed/);
    await expect.poll(async () => (await transcript.locator('.ending').boundingBox()).y).toBeLessThan(800);
  });
});
