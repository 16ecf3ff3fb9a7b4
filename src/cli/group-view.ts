import { duration, usageText } from '../base/figures.ts';
import type { Client, Output } from '../client/client.ts';
import { alignColumns } from './columns.ts';
import { err, paintState } from './output.ts';
import type { Screen } from './screen.ts';
import { isEnded, whereOf } from './task-text.ts';

const REFRESH_MS = 250;

/** Keeps a live row for each of a group's tasks, for as long as the screen is drawn. */
export function showChildren(client: Client, id: string, screen: Screen): void {
  let children: Output<'tasks'>['tasks'] = [];
  let refreshed = 0;
  const refresh = async () => {
    refreshed = Number.POSITIVE_INFINITY;
    children = (
      await client.tasks({ parent: id, text: false, limit: 1000 }).catch(() => ({ tasks: children }))
    ).tasks.toReversed();
    refreshed = Date.now();
  };
  screen.live = (spinner) => {
    if (Date.now() - refreshed > REFRESH_MS) void refresh();
    const room = Math.max(3, process.stderr.rows - 3);
    const shown = children.length > room ? children.filter((child) => !isEnded(child)).slice(0, room) : children;
    const rows = shown.map((child) => [
      isEnded(child) ? (child.state === 'completed' ? err.green('✓') : err.red('✗')) : spinner,
      whereOf(child),
      paintState(err, child.state),
      err.dim(isEnded(child) ? usageText(child.usage) : duration(Date.now() - child.createdAt)),
    ]);
    return [
      ...alignColumns(rows, process.stderr.columns),
      ...(shown.length < children.length ? [err.dim(`and ${children.length - shown.length} more`)] : []),
    ];
  };
}
