import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { LineChannel } from '../acp/channel.ts';
import { within } from '../base/async.ts';
import { Child, type Command } from '../base/child.ts';
import type { Environment } from '../base/environment.ts';
import { writeAtomically } from '../base/files.ts';
import { type AgentLabel, AgentTrouble, exitError, loginRemedy } from './agent-error.ts';
import type { AgentPipe } from './connection.ts';
import type { NoiseLog } from './noise-log.ts';

/** Most agents exit at once when stdin closes, having saved their sessions. */
const EXIT_GRACE_MS = 500;

interface Launch {
  agent: AgentLabel;
  command: Command;
  env: Environment;
  owner: string;
  noise: NoiseLog;
  /** A process may start before its task is known, so it starts in a directory of its own. */
  startDir: string;
  /** A task's directory whose agent settings the process must ignore. */
  distrusted?: string;
}

/** Starts an ACP agent as a child process. */
export function stdioPipe({ agent, command, env, owner, noise, startDir, distrusted }: Launch): AgentPipe {
  const { preset } = agent;
  if (preset?.isSetUp?.(env) === false) {
    throw new AgentTrouble(
      { kind: 'logged-out' },
      'logged_out',
      `${agent.label} has no model provider. ${loginRemedy(agent)}`,
    );
  }
  mkdirSync(startDir, { recursive: true, mode: 0o700 });
  for (const [name, text] of Object.entries(preset?.files ?? {})) writeAtomically(join(startDir, name), text);
  const launch = preset?.launch(env, startDir);
  const launched = { ...env, ...launch?.env };
  const wary = distrusted === undefined ? undefined : preset?.distrust?.env(launched, distrusted);

  const child = new Child([...command, ...(launch?.args ?? [])], {
    cwd: startDir,
    env: { ...launched, ...wary },
    owner,
  });
  const { stdin, stdout, stderr } = child.process;
  stderr.on('data', (text: string) => noise('stderr', text));
  // Something that escaped the tree may still hold the pipe open.
  void child.exited.then(() => stdout.destroy());
  return {
    channel: new LineChannel(stdout, stdin),
    tail: () => agent.redact(child.stderrTail),
    noise: (text) => noise('stdout', text),
    stop: () => child.stop(EXIT_GRACE_MS),
    async whyClosed() {
      const exit = (await within(2000, child.exited)) ?? { code: null, summary: 'closed its output' };
      return exitError(agent, command[0], exit, child.stderrTail);
    },
  };
}
