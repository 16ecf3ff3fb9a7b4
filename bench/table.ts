export interface Target {
  /** What is bounded: ours divided by the baseline, or our own figure. */
  of: 'ratio' | 'figure';
  bound: 'at least' | 'at most';
  /** The row is missed unless this is reached. */
  must: number;
  aim?: number;
}

export interface Row {
  /** What was measured, with its unit. */
  work: string;
  ours: number;
  baseline?: { name: string; figure: number };
  target?: Target;
}

const HEADINGS = ['Work', 'Ours', 'Baseline', 'Figure', 'Ratio', 'Target', 'Result'];
const RIGHT_ALIGNED = new Set(['Ours', 'Figure', 'Ratio']);

const digits = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** One aligned table, with a line for each row. */
export function formatTable(rows: readonly Row[]): string {
  const lines = [HEADINGS, ...rows.map(cells)];
  const columns = HEADINGS.map((heading, index) => {
    const width = Math.max(...lines.map((line) => line[index]?.length ?? 0));
    return (cell = '') => (RIGHT_ALIGNED.has(heading) ? cell.padStart(width) : cell.padEnd(width));
  });
  const align = (line: string[]) => columns.map((pad, index) => pad(line[index])).join('  ');
  return lines.map((line) => align(line).trimEnd()).join('\n');
}

function cells({ work, ours, baseline, target }: Row): string[] {
  const ratio = baseline ? ours / baseline.figure : Number.NaN;
  return [
    work,
    digits.format(ours),
    ...(baseline ? [baseline.name, digits.format(baseline.figure), `${digits.format(ratio)}×`] : ['', '', '']),
    ...(target ? [describe(target), judge(target, target.of === 'ratio' ? ratio : ours)] : []),
  ];
}

function describe({ of, bound, must, aim }: Target): string {
  const show = (limit: number) => `${digits.format(limit)}${of === 'ratio' ? '×' : ''}`;
  return `${bound} ${show(must)}${aim === undefined ? '' : `, aim ${show(aim)}`}`;
}

function judge({ bound, must, aim }: Target, value: number): string {
  const reaches = (limit: number) => (bound === 'at least' ? value >= limit : value <= limit);
  if (!reaches(must)) return 'MISSED';
  return aim !== undefined && reaches(aim) ? 'met, aim too' : 'met';
}
