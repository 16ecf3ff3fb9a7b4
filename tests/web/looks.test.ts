import { join } from 'node:path';
import axe from 'axe-core';
import { expect, test } from 'vitest';
import { describeInChromium, openPage, press, visit } from '../support/web.ts';
import { scene } from './scene.ts';

/** A folder that gets a picture of each view. */
const SCREENSHOTS = process.env.ACPMESH_SCREENSHOTS;

const LOOKS = {
  light: { colorScheme: 'light', width: 1280, height: 940 },
  dark: { colorScheme: 'dark', width: 1280, height: 940 },
  phone: { colorScheme: 'light', width: 360, height: 760 },
};

describeInChromium('the web page', () => {
  test('passes an accessibility check and fits its window in every view: light, dark and on a phone', async () => {
    const { laptop, cwd, task, fanout, debate, asking } = await scene();
    const page = await openPage(laptop, { cwd, reducedMotion: 'reduce', deviceScaleFactor: SCREENSHOTS ? 1.5 : 1 });
    await page.evaluate(axe.source);

    async function check(view, text) {
      await page.getByText(text).first().waitFor();
      for (const [look, { colorScheme, ...size }] of Object.entries(LOOKS)) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize(size);
        const { violations, width } = await page.evaluate(async () => ({
          violations: (await window.axe.run({ resultTypes: ['violations'] })).violations,
          width: document.documentElement.scrollWidth,
        }));
        const faults = violations.flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
        );
        expect.soft(faults, `${view}, ${look}`).toEqual([]);
        expect.soft(width, `${view}, ${look}`).toBeLessThanOrEqual(size.width);
        if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${view}-${look}.png`) });
      }
    }

    const views = [
      ['tasks', 'tasks', 'Fix the flaky retry test'],
      ['transcript', `tasks/${task}`, 'An off-by-one'],
      ['changes', `tasks/${task}/changes`, 'return await work'],
      ['waiting', `tasks/${asking}`, 'Approve once'],
      ['fanout', `tasks/${fanout}`, '2 ** n'],
      ['debate', `tasks/${debate}`, 'Changed its mind'],
      ['approvals', 'approvals', 'psql'],
      ['composer', 'new?kind=debate', 'mini/reviewer'],
      ['missing', 'tasks/nothing', 'There is no task'],
      ['mesh', '', 'offline'],
    ];
    for (const [view, path, text] of views) {
      await visit(page, path);
      await check(view, text);
    }
    await press(page, 'Invite a node');
    await press(page, 'Create the invite');
    await check('invite', 'acpmesh join');
    await press(page, 'Done');
    await press(page, 'Sign out');
    await check('signed-out', 'Sign in to acpmesh');
  }, 240_000);
});
