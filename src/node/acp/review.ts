import { join } from 'node:path';
import { messageOf } from '../../base/errors.ts';
import { count } from '../../base/figures.ts';
import { newId, shortId } from '../../base/ids.ts';
import { appliedTree, applyResult, resultOf } from '../../tasks/results.ts';
import type { Tasks } from '../../tasks/tasks.ts';
import { type Versions, versionsOf } from '../../workspace/versions.ts';
import type { Editor } from './client.ts';

const LISTED = 200;
const OPTIONS = [
  { optionId: 'apply', name: 'Apply', kind: 'allow_once' },
  { optionId: 'leave', name: 'Not now', kind: 'reject_once' },
];

const textContent = (text: string) => ({ type: 'content', content: { type: 'text', text } });

function contentOf(files: Versions[], root: string, id: string): object[] {
  const diffs = files.flatMap(({ path, text }) =>
    text ? { type: 'diff', path: join(root, path), oldText: text.before ?? null, newText: text.after ?? '' } : [],
  );
  // A diff cannot say that a file is deleted rather than emptied.
  const others = files.filter(({ text, change }) => !text || change === 'deleted');
  if (others.length === 0) return diffs;
  const lines = others.slice(0, LISTED).map(({ path, change }) => `    ${change}: ${JSON.stringify(path)}`);
  return [...diffs, textContent([`For all of it, run: acpmesh diff ${shortId(id)}\n`, ...lines].join('\n'))];
}

/** Shows the editor what a task has changed that it has not yet taken or declined, and applies that on a yes. */
export async function review(
  tasks: Tasks,
  id: string,
  root: string,
  editor: Editor,
  signal: AbortSignal,
): Promise<void> {
  const kept = `The changes are kept: see "acpmesh diff ${shortId(id)}" and "acpmesh apply ${shortId(id)}".`;
  const toolCallId = `apply-${newId()}`;
  let announced = false;
  const conclude = (status: string, why?: string) => {
    if (announced) editor.send({ sessionUpdate: 'tool_call_update', toolCallId, status });
    if (why) editor.notice('warning', why);
  };
  try {
    const result = await resultOf(tasks, id, true);
    if (!result) return;
    const { task, notes } = tasks.journal.get(result.id);
    const { from, to } = result.changes;
    const files =
      notes.declined === to ? [] : await versionsOf(result.store, appliedTree(tasks, result, root) ?? from, to);
    if (files.length === 0) return;

    const toolCall = {
      toolCallId,
      title: `Apply the changes of ${task.peer}/${task.agent} to ${count(files.length, 'file')}`,
      kind: 'edit',
      status: 'pending',
      locations: files.slice(0, LISTED).map(({ path }) => ({ path: join(root, path) })),
      content: contentOf(files, root, id),
    };
    editor.send({ sessionUpdate: 'tool_call', ...toolCall });
    announced = true;
    const chosen = await editor.ask(toolCall, OPTIONS, signal);
    if (chosen?.optionId !== 'apply') {
      if (chosen) tasks.journal.note(result.id, { declined: to });
      return conclude('failed', `Nothing was applied. ${kept}`);
    }
    await applyResult(tasks, result, root);
    conclude('completed');
  } catch (error) {
    conclude('failed', `${signal.aborted ? 'Nothing was applied.' : messageOf(error)} ${kept}`);
  }
}
