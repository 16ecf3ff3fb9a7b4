import { shortId } from '../base/ids.ts';
import type { TaskSummary, Usage } from '../tasks/task.ts';
import { type Palette, paintState } from './output.ts';
import { count, duration, oneLine } from './text.ts';

export const isEnded = ({ state }: Pick<TaskSummary, 'state'>): boolean =>
  ['completed', 'failed', 'cancelled', 'interrupted'].includes(state);

export function whereOf({ kind, peer, agent }: Pick<TaskSummary, 'peer' | 'agent'> & { kind?: string }): string {
  if (kind && kind !== 'task') return kind;
  return peer === undefined ? 'the pool' : oneLine(agent === undefined ? peer : `${peer}/${agent}`, 80);
}

export function usageText(usage: Usage | undefined): string {
  if (!usage) return '';
  const tokens = (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  const cost = usage.cost?.amount
    ? `${Number(usage.cost.amount.toPrecision(2))} ${oneLine(usage.cost.currency, 8)}`
    : '';
  return [duration(usage.ms), tokens > 0 && count(tokens, 'token'), cost].filter(Boolean).join(', ');
}

/** One line, such as "completed · gpu/claude · 12s · task 1a2b3c4d". */
export function summaryLine(palette: Palette, task: TaskSummary): string {
  const cutShort = task.state === 'completed' && task.stopReason !== 'end_turn' && task.stopReason;
  const rest = [
    cutShort && `stopped by ${oneLine(cutShort)}`,
    whereOf(task),
    usageText(task.usage),
    `task ${shortId(task.id)}`,
  ];
  return `${paintState(palette, task.state)} ${palette.dim(`· ${rest.filter(Boolean).join(' · ')}`)}`;
}
