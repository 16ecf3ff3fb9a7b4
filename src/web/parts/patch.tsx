import { type StructuredPatch, structuredPatch } from 'diff';
import { useMemo, useState } from 'preact/hooks';
import { count } from '../../base/figures.ts';
import { exact } from '../../client/exact.ts';

const LINES_AT_ONCE = 1000;
const DIFF_MS = 200;
const KINDS: Record<string, string> = { '+': 'added', '-': 'deleted', '\\': 'hunk' };

interface Line {
  kind: string;
  mark?: string;
  number?: number;
  text: string;
}

function linesOf(hunks: StructuredPatch['hunks']): Line[] {
  return hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    let [before, after] = [oldStart, newStart];
    const rows = lines.map((line): Line => {
      const mark = line[0] ?? ' ';
      const number = mark === '-' ? before : after;
      if (mark === '-' || mark === ' ') before += 1;
      if (mark === '+' || mark === ' ') after += 1;
      const text = line.slice(1).replace(/\r$/, '');
      return mark === '\\' ? { kind: 'hunk', text } : { kind: KINDS[mark] ?? '', mark, number, text };
    });
    return index > 0 ? [{ kind: 'hunk', text: '⋯' }, ...rows] : rows;
  });
}

export function Hunks({ hunks }: Pick<StructuredPatch, 'hunks'>) {
  const lines = useMemo(() => linesOf(hunks), [hunks]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const rows = useMemo(
    () =>
      lines.slice(0, shown).map(({ kind, mark, number, text }, i) => (
        <div key={i} class={`line ${kind}`}>
          <span class="number">{number}</span>
          <span class="mark">{mark}</span>
          <span>{exact(text)}</span>
        </div>
      )),
    [lines, shown],
  );
  return (
    <div class="hunks">
      {rows}
      {lines.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + LINES_AT_ONCE)}>
          Show more ({count(lines.length - shown, 'line')} left)
        </button>
      )}
    </div>
  );
}

/** An edit as ACP gives it: the whole text before and after. */
export function Edit({ path, before, after }: { path: string; before: string; after: string }) {
  const hunks = useMemo(() => {
    const marked = (mark: string, text: string) => text.split('\n').map((line) => mark + line);
    const whole = () => [...marked('-', before), ...marked('+', after)];
    const patch = structuredPatch('', '', before, after, '', '', { context: 3, timeout: DIFF_MS });
    return patch?.hunks ?? [{ oldStart: 1, oldLines: 0, newStart: 1, newLines: 0, lines: whole() }];
  }, [before, after]);
  return (
    <div class="file">
      <div class="file-name">{exact(path)}</div>
      <Hunks hunks={hunks} />
    </div>
  );
}

export const Stat = ({ added, deleted }: { added: number; deleted: number }) => (
  <span class="stat">
    <span class="good">+{added}</span> <span class="bad">−{deleted}</span>
  </span>
);
