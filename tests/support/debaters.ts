import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { program, scratch } from './nodes.ts';

/** Scripted debaters that share one script and one log. See `tests/programs/debater.ts`. */
export function debaters() {
  const dir = scratch();
  const [script, log] = [join(dir, 'script.json'), join(dir, 'log')];
  const agent = (config: object = {}) => ({
    command: [process.execPath, program('debater'), script, log],
    spare: false,
    ...config,
  });
  return {
    log,
    /** A file for a reply to wait for. */
    gate: join(dir, 'gate'),
    agent,
    /** The config of a node that hosts one. */
    node: (config?: object) => ({ agents: { a: agent(config) } }),
    /** Also empties the log. */
    follow(parts: object): void {
      writeFileSync(script, JSON.stringify(parts));
      writeFileSync(log, '');
    },
  };
}
