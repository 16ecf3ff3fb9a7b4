import { abortable, within } from '../base/async.ts';
import { Child } from '../base/child.ts';
import { minimalEnvironment } from '../base/environment.ts';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import type { PermissionPolicy } from '../base/policy.ts';
import type { Check, Tree } from '../workspace/tree.ts';
import type { Approvals } from './approvals.ts';
import type { HostEvent } from './task.ts';

const LIMIT_MS = 30 * 60_000;
const OUTPUT_CHARS = 4000;
const OPTIONS = ['allow_once', 'reject_once'].map((kind, i) => ({
  optionId: kind,
  kind,
  name: i === 0 ? 'Run it' : 'Skip it',
}));

export const setupTitle = (command: string): string => `Set-up from .acpmesh.yaml: ${command}`;

export interface Shell {
  owner: string;
  cap: PermissionPolicy;
  signal: AbortSignal;
  record(event: HostEvent): void;
}

/** Runs a command that the caller gave, shown as a tool call. Whatever it leaves running is stopped. */
async function run({ owner, signal, record }: Shell, title: string, command: string, cwd: string): Promise<Check> {
  const [toolCallId, started] = [newId(), Date.now()];
  record({
    type: 'update',
    update: {
      sessionUpdate: 'tool_call',
      toolCallId,
      title,
      kind: 'execute',
      status: 'in_progress',
      rawInput: { command },
    },
  });
  const child = new Child(['sh', '-c', command], { cwd, owner, env: minimalEnvironment() });
  let output = '';
  child.process.stdin.end();
  for (const stream of [child.process.stdout, child.process.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-OUTPUT_CHARS);
    });
  }
  const exit = await within(LIMIT_MS, abortable(child.exited, signal)).catch(() => undefined);
  await child.stop();
  const passed = exit?.code === 0;
  if (!passed) output += `\nIt ${exit?.summary ?? 'was stopped before it finished'}.`;
  const content = [{ type: 'content', content: { type: 'text', text: output } }];
  record({
    type: 'update',
    update: { sessionUpdate: 'tool_call_update', toolCallId, status: passed ? 'completed' : 'failed', content },
  });
  return { command, passed, ms: Date.now() - started, output: output.trim() };
}

/** The command comes from a repository, so it is asked about like any other, unless a person has approved it before. */
export async function runSetup(
  shell: Shell,
  approvals: Approvals,
  { command, approved }: NonNullable<Tree['setup']>,
  root: string,
): Promise<void> {
  const title = setupTitle(command);
  const toolCall = { toolCallId: newId(), title, kind: 'execute', rawInput: { command } };
  const allowed =
    (approved && shell.cap === 'approve-all') ||
    (await approvals.decide({ toolCall, options: OPTIONS }, shell.signal)) === 'allow_once';
  // The agent was denied nothing, and goes on without the set-up.
  approvals.denied = undefined;
  if (!allowed) return;
  const { passed, output } = await run(shell, title, command, root);
  if (!passed) throw new MeshError('workspace', `The set-up command failed: ${command}\n${output}`);
}

/** The caller typed this command, which approves it as far as the node's cap allows. */
export async function runCheck(shell: Shell, command: string, cwd: string): Promise<Check> {
  const title = `Check: ${command}`;
  if (shell.cap === 'approve-all') return run(shell, title, command, cwd);
  shell.record({ type: 'decision', request: newId(), title, allowed: false, reason: 'cap', at: Date.now() });
  return { command, passed: false, forbidden: true, ms: 0, output: `The node allows at most --${shell.cap}.` };
}
