import { existsSync, readFileSync } from 'node:fs';
import { program } from './nodes.ts';

/** The config of an agent that follows the steps in its prompt. See `tests/programs/test-agent.ts`. */
export const testAgent = (flags = {}, config = {}) => ({
  command: [
    process.execPath,
    program('test-agent'),
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
  ],
  spare: false,
  ...config,
});

export const steps = (...list) => JSON.stringify(list);

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : []);

/** What an agent that was started with `audit` has received. */
export const audited = (path) => linesOf(path).map((line) => JSON.parse(line));

export const counted = (to) => Array.from({ length: to }, (_, i) => `${i + 1};`).join('');

/** Starts a task through the library, and resolves with it once it has ended. */
export async function runTask(node, input) {
  const api = await node.api();
  return api.wait(await api.delegate(input));
}

export async function eventsOf(node, id) {
  const events = [];
  for await (const event of (await node.api()).watch({ id })) events.push(event);
  return events;
}

/** For `expect.poll`. */
export const shown = (node, id) => async () => (await node.api()).show({ id });
