import { changesText } from '../base/figures.ts';
import { shortId } from '../base/ids.ts';
import type { Placement, TaskSummary } from '../tasks/task.ts';
import { checkState } from '../workspace/check-text.ts';

type Result = Pick<TaskSummary, 'state' | 'check' | 'changes'>;

export const succeeded = ({ state, check }: Result): boolean => state === 'completed' && check?.passed !== false;

/** An agent that changed nothing passes whenever the check already did, which is no reason to win. */
const sizeOf = ({ changes }: Result) =>
  changes?.files ? changes.added + changes.deleted + changes.files : Number.MAX_SAFE_INTEGER;

/** Those that passed first, then the smallest diffs. */
export function rank<T extends Result>(results: T[]): T[] {
  const standing = (result: T) => (succeeded(result) ? 0 : result.state === 'completed' ? 1 : 2);
  return results.toSorted((a, b) => standing(a) - standing(b) || sizeOf(a) - sizeOf(b));
}

/** Markdown, padded so that it also reads in a terminal. */
export function rankingTable(ranked: (Result & { id: string; on: Placement })[]): string {
  const head = ['#', 'Agent', 'Check', 'Changes', 'Task'];
  const rows = ranked.map(({ id, on, state, check, changes }, i) => [
    String(i + 1),
    [on.peer, on.agent].filter(Boolean).join('/').replaceAll('|', '\\|'),
    check ? checkState(check) : `not run: ${state}`,
    changes ? changesText(changes) : 'no changes',
    shortId(id),
  ]);
  const widths = head.map((title, column) => Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]) =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |\n`;
  return [head, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('');
}
