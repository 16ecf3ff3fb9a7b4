import { join } from 'node:path';
import { expect } from 'vitest';
import { linesOf, runTask } from './agents.ts';
import type { TestNode } from './nodes.ts';

/** The same process still runs a task, and has met no error that it did not expect. */
export async function expectUnharmed(node: TestNode): Promise<void> {
  expect(linesOf(join(node.home, 'logs/crash.log'))).toEqual([]);
  expect(await (await node.api()).status()).toMatchObject({ pid: node.pid });
  expect(await runTask(node, { to: node.id, prompt: 'Still there?' })).toMatchObject({ state: 'completed' });
  expect(linesOf(join(node.home, 'logs/node.log')).filter((line) => line.includes('unexpected error'))).toEqual([]);
}
