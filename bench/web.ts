// The web page in Chromium, with a long history and a long transcript that scripted agents have made.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { textChunk } from '../src/acp/updates.ts';
import type { Client } from '../src/client/client.ts';
import { newPage, signIn } from '../tests/support/chromium.ts';
import { program, scratch, startNode, stopAll } from '../tests/support/nodes.ts';
import { median, percentile, timed } from './statistics.ts';
import type { Row } from './table.ts';

const AT_ONCE = 32;
const RUNS = 5;
const LAST_WORDS = 'That was all.';

/** Four events that cannot be merged: a tool call, its result, and two messages. */
const stepsOf = (n: number) =>
  [
    { sessionUpdate: 'tool_call', toolCallId: `t${n}`, kind: 'execute', title: `npm test -- case-${n}` },
    { sessionUpdate: 'tool_call_update', toolCallId: `t${n}`, status: 'completed', rawOutput: `case ${n} passed` },
    { ...textChunk(`Case **${n}** passes, so the fault is not in \`step${n}()\`.`), messageId: `a${n}` },
    { ...textChunk('- It reads the queue\n- It takes one job'), messageId: `b${n}` },
  ].map((update) => ({ update }));

/** Resolves in the first frame in which the selector's last match holds the text. */
const shows = (page: Page, selector: string, text: string) =>
  page.waitForFunction(
    `[...document.querySelectorAll(${JSON.stringify(selector)})].at(-1)?.textContent.includes(${JSON.stringify(text)})`,
    undefined,
    { timeout: 120_000 },
  );

const visit = (page: Page, path: string) => page.evaluate(`location.hash = '#/${path}'`);

async function medianOf(prepare: () => Promise<unknown>, work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    await prepare();
    times.push(await timed(work));
  }
  return median(times);
}

/** The time between frames while `work` goes on. `eachFrame` is run in the page. */
async function framesDuring(page: Page, work: () => Promise<unknown>, eachFrame = ''): Promise<number[]> {
  await page.evaluate(`{
    const gaps = window.gaps = [];
    let last = performance.now();
    (function frame() {
      gaps.push(performance.now() - last);
      last = performance.now();
      ${eachFrame}
      if (window.gaps === gaps) requestAnimationFrame(frame);
    })();
  }`);
  await work();
  return page.evaluate<number[]>('{ const all = window.gaps.slice(1); window.gaps = null; all }');
}

/** A clock of the time that the page's main thread has spent working, which other programs' load does not inflate. */
async function workClock(page: Page): Promise<() => Promise<number>> {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    return 1000 * Number(metrics.find(({ name }) => name === 'TaskDuration')?.value);
  };
}

async function history(api: Client, count: number): Promise<void> {
  let made = 0;
  const lanes = Array.from({ length: AT_ONCE }, async () => {
    while (made < count) {
      const { state } = await api.wait(await api.delegate({ to: 'laptop/echo', prompt: `Fix case ${made++}.` }));
      assert.equal(state, 'completed');
    }
  });
  await Promise.all(lanes);
}

async function measure(scale: number): Promise<Row[]> {
  const [tasks, events] = [Math.ceil(10_000 * scale), Math.ceil(25_000 * scale) * 4];
  const [script, gate] = ['script', 'gate'].map((name) => join(scratch(), name)) as [string, string];
  // The pauses spread the events over ten seconds.
  const work = Array.from({ length: events / 4 }, (_, n) => [...stepsOf(n), ...(n % 25 ? [] : [{ sleep: 10 }])]);
  writeFileSync(script, JSON.stringify([{ until: gate }, ...work.flat(), { say: LAST_WORDS }]));
  const command = [process.execPath, program('test-agent')];
  const agents = {
    echo: { command, reuse: true, slots: AT_ONCE },
    long: { command: [...command, `--script=${script}`] },
  };
  const node = await startNode('laptop', { agents });
  const api = await node.api();
  await history(api, tasks);

  const page = await newPage({ bypassCSP: true });
  await signIn(page, node);
  const leave = () => visit(page, '').then(() => shows(page, 'h1', 'Mesh'));
  const list = () => visit(page, 'tasks').then(() => shows(page, '.tasks', `Fix case ${tasks - 1}.`));
  const search = () => visit(page, 'tasks?search=case+0.').then(() => shows(page, '.tasks', 'Fix case 0.'));
  const listMs = await medianOf(leave, list);
  const searchMs = await medianOf(list, search);

  const { id } = await api.delegate({ to: 'laptop/long', prompt: 'Try every case.' });
  await visit(page, `tasks/${id}`);
  await shows(page, '.working', 'Working');
  const worked = await workClock(page);
  const before = await worked();
  const streaming = await framesDuring(page, () => {
    writeFileSync(gate, '');
    return shows(page, '.markdown', LAST_WORDS);
  });
  const streamingWork = (await worked()) - before;
  assert.ok((await api.wait({ id })).last > events);
  const openMs = await medianOf(leave, () =>
    visit(page, `tasks/${id}`).then(() => shows(page, '.markdown', LAST_WORDS)),
  );
  const scrolling = await framesDuring(page, () => page.waitForTimeout(2500), 'scrollBy(0, -20);');

  const row = (what: string, ours: number, must: number): Row => ({
    work: `${what}, ms`,
    ours,
    target: { of: 'figure', bound: 'at most', must },
  });
  return [
    row(`Open the list of ${tasks} tasks`, listMs, 200),
    row('Find the oldest of them by its title', searchMs, 300),
    row(`Open a transcript of ${events} events`, openMs, 2000),
    row('Time between frames while it streams in, 95th percentile', percentile(streaming, 0.95), 50),
    row('The same, longest', Math.max(...streaming), 250),
    row('Main-thread work for the whole stream', streamingWork, 5000),
    row('Time between frames while it scrolls, 95th percentile', percentile(scrolling, 0.95), 34),
  ];
}

export const web = ({ scale }: { scale: number }): Promise<Row[]> => measure(scale).finally(stopAll);
