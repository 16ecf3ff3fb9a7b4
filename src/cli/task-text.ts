import { changesText, usageText } from '../base/figures.ts';
import { shortId } from '../base/ids.ts';
import type { TaskSummary } from '../tasks/task.ts';
import { type Palette, paintState } from './output.ts';
import { oneLine } from './text.ts';

export const isEnded = ({ state }: Pick<TaskSummary, 'state'>): boolean =>
  ['completed', 'failed', 'cancelled', 'interrupted'].includes(state);

export function whereOf({ kind, peer, agent }: Pick<TaskSummary, 'peer' | 'agent'> & { kind?: string }): string {
  if (kind && kind !== 'task') return kind;
  return peer === undefined ? 'the pool' : oneLine(agent === undefined ? peer : `${peer}/${agent}`, 80);
}

/** One line, such as "completed · gpu/claude · 12s · task 1a2b3c4d". */
export function summaryLine(palette: Palette, task: TaskSummary): string {
  const cutShort = task.state === 'completed' && task.stopReason !== 'end_turn' && task.stopReason;
  const rest = [
    task.partial && 'some failed',
    cutShort && `stopped by ${oneLine(cutShort)}`,
    whereOf(task),
    task.usage && usageText(task.usage) + (task.turns > 1 ? ` over ${task.turns} turns` : ''),
    `task ${shortId(task.id)}`,
  ];
  return `${paintState(palette, task.state)} ${palette.dim(`· ${rest.filter(Boolean).join(' · ')}`)}`;
}

const DIFFSTAT_ROWS = 20;

export function diffstat(palette: Palette, changes: NonNullable<TaskSummary['changes']>, most = DIFFSTAT_ROWS): string {
  const listed = changes.paths.slice(0, most).map((file) => ({ ...file, path: oneLine(file.path, 80) }));
  const width = Math.max(...listed.map(({ path }) => path.length));
  const rows = listed.map(({ path, added, deleted }) => {
    const lines = added === undefined ? 'binary' : `${palette.green(`+${added}`)} ${palette.red(`-${deleted}`)}`;
    return ` ${path.padEnd(width)} | ${lines}`;
  });
  return [...rows, ...(changes.files > listed.length ? [' …'] : []), ` ${changesText(changes)}`].join('\n');
}

export const reviewHint = ({ id }: Pick<TaskSummary, 'id'>): string =>
  `Review with: acpmesh diff ${shortId(id)}. Take it with: acpmesh apply ${shortId(id)}`;
