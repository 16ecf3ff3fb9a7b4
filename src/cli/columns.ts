import stringWidth from 'string-width';
import { oneLine } from './text.ts';

const GAP = 2;
const NARROWEST_LAST_COLUMN = 24;

/** Pads cells into columns. The last column is cut where a row would pass `width`. */
export function alignColumns(rows: string[][], width = Number.POSITIVE_INFINITY): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => stringWidth(row[column] ?? ''))));
  const room = Math.max(NARROWEST_LAST_COLUMN, width - widths.slice(0, -1).reduce((sum, one) => sum + one + GAP, 1));
  return rows.map((row) => {
    const cells = row.map((cell, column) => {
      if (column < widths.length - 1) return cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
      return stringWidth(cell) > room ? oneLine(cell, room) : cell;
    });
    return cells.join(' '.repeat(GAP)).trimEnd();
  });
}
