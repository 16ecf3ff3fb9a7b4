import { duration, usageText } from '../base/figures.ts';
import type { Client, Output } from '../client/client.ts';
import { debaterName } from '../debate/wording.ts';
import type { TaskState } from '../tasks/task.ts';
import { alignColumns } from './columns.ts';
import { err, paintState } from './output.ts';
import type { Screen } from './screen.ts';
import { isEnded, whereOf } from './task-text.ts';
import { oneLine } from './text.ts';

const REFRESH_MS = 250;

interface Row {
  name: string;
  state: TaskState;
  /** Identifies the work, which is timed from when it is first seen unless `since` is known. */
  key: string;
  since?: number;
  spent?: string;
}

/** A fan-out's tasks, or those who have yet to speak in a debate's round. The others' notices are above. */
function rowsOf({ results = [], rounds, moderator }: Output<'show'>): Row[] {
  const round = rounds?.at(-1);
  if (!round) {
    return results.map((child) => {
      const { id: key, state, createdAt: since, usage } = child;
      return { name: whereOf(child), state, key, since, spent: usageText(usage) };
    });
  }
  const speakers = round.turns.map((turn) => ({ name: debaterName(turn), state: turn.state }));
  if (moderator && round.moderator)
    speakers.push({ name: `Moderator (${whereOf(moderator)})`, state: round.moderator.state });
  return speakers
    .filter((speaker) => !isEnded(speaker))
    .map(({ name, state }) => ({ name: oneLine(name, 80), state, key: `${round.number}/${name}` }));
}

/** Keeps a live row for each of a group's tasks, for as long as the screen is drawn. */
export function showChildren(client: Client, id: string, screen: Screen): void {
  const firstSeen = new Map<string, number>();
  let all: Row[] = [];
  let refreshed = 0;
  const refresh = async () => {
    refreshed = Number.POSITIVE_INFINITY;
    all = await client.show({ id, text: false }).then(rowsOf, () => all);
    refreshed = Date.now();
    for (const { key, since = refreshed } of all) if (!firstSeen.has(key)) firstSeen.set(key, since);
  };
  screen.live = (spinner) => {
    if (Date.now() - refreshed > REFRESH_MS) void refresh();
    const room = Math.max(3, process.stderr.rows - 3);
    const shown = all.length > room ? all.filter((row) => !isEnded(row)).slice(0, room) : all;
    const rows = shown.map((row) => [
      isEnded(row) ? (row.state === 'completed' ? err.green('✓') : err.red('✗')) : spinner,
      row.name,
      paintState(err, row.state),
      err.dim(isEnded(row) ? row.spent : duration(Date.now() - (firstSeen.get(row.key) ?? Date.now()))),
    ]);
    return [
      ...alignColumns(rows, process.stderr.columns),
      ...(shown.length < all.length ? [err.dim(`and ${all.length - shown.length} more`)] : []),
    ];
  };
}
