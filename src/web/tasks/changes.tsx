import { parsePatch, type StructuredPatch } from 'diff';
import { CircleCheck, CircleX, FileDiff } from 'lucide-preact';
import stripAnsi from 'strip-ansi';
import { count, duration } from '../../base/figures.ts';
import { shortId } from '../../base/ids.ts';
import { MIB } from '../../base/limits.ts';
import { exact } from '../../client/exact.ts';
import type { Task } from '../../tasks/task.ts';
import { checkState } from '../../workspace/check-text.ts';
import { useLive } from '../live/hooks.ts';
import { node } from '../live/node.ts';
import { Command } from '../parts/command.tsx';
import { Fold } from '../parts/fold.tsx';
import { Hunks, Stat } from '../parts/patch.tsx';
import { Empty, Pending, Problem } from '../parts/states.tsx';
import { Verbatim } from '../parts/tool-details.tsx';
import { isOpen } from './wording.ts';

const PATCH_BYTES = 2 * MIB;
const MOST_FILES = 300;
/** Files start out folded once this many lines are open. */
const OPEN_LINES = 1500;

export function CheckResult({ check }: { check: NonNullable<Task['check']> }) {
  const { passed, command, ms, output } = check;
  const summary = (
    <>
      {passed ? <CircleCheck size={15} class="good" /> : <CircleX size={15} class="bad" />}
      <b class={passed ? 'good' : 'bad'}>Check {checkState(check)}</b>
      <code class="clip">{command}</code>
      {duration(ms)}
    </>
  );
  return (
    <Fold class="tool" summary={summary} startsOpen={!passed}>
      <Verbatim text={stripAnsi(output) || 'It printed nothing.'} />
    </Fold>
  );
}

function File({ file, startsOpen }: { file: StructuredPatch; startsOpen: boolean }) {
  const { oldFileName = '', newFileName = '', isCreate, isDelete, isRename, isBinary, oldMode, newMode, hunks } = file;
  const [before, after] = [oldFileName.slice(2), newFileName.slice(2)];
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const marked = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
  const mode = newMode !== oldMode && (oldMode || newMode !== '100644') && newMode && `mode ${newMode}`;
  const summary = (
    <>
      <span class="grow">{exact(isDelete ? before : isRename ? `${before} → ${after}` : after)}</span>
      <span class="muted">
        {[isCreate && 'new', isDelete && 'deleted', isBinary && 'binary', mode].filter(Boolean).join(', ')}
      </span>
      {lines.length > 0 && <Stat added={marked('+')} deleted={marked('-')} />}
    </>
  );
  return (
    <Fold class="file" summary={summary} startsOpen={startsOpen}>
      <Hunks hunks={hunks} />
    </Fold>
  );
}

export function Diff({ id, changes }: { id: string; changes: NonNullable<Task['changes']> }) {
  const { value, error } = useLive(
    async (options) => {
      const { patch, next } = await node.diff({ id, limit: PATCH_BYTES }, options);
      const whole = next === undefined ? patch : patch.slice(0, patch.lastIndexOf('\ndiff --git ') + 1);
      const files = whole ? parsePatch(whole) : [];
      let lines = 0;
      const drawn = files.slice(0, MOST_FILES).map((file, i) => {
        const startsOpen = lines < OPEN_LINES;
        for (const hunk of file.hunks) lines += hunk.lines.length;
        return <File key={i} file={file} startsOpen={startsOpen} />;
      });
      return { drawn, partial: next !== undefined || files.length > MOST_FILES };
    },
    [id, changes.from, changes.to],
    () => undefined,
  );
  if (!value) return <Pending error={error} />;
  const shown = `This shows ${value.drawn.length} of ${count(changes.files, 'file')}`;
  return (
    <div class="stack tight">
      {value.partial && <Problem tone="warn" text={`${shown}. See it all with: acpmesh diff ${shortId(id)}`} />}
      {value.drawn}
    </div>
  );
}

export function Changes({ task }: { task: Task }) {
  const { id, changes, check, dir } = task;
  if (dir !== undefined || !changes || changes.files === 0) {
    const unchanged = isOpen(task) ? 'Changes show here when a turn ends.' : 'The agent left every file as it was.';
    return (
      <Empty Icon={FileDiff} title="No changes to review">
        <p>{dir === undefined ? unchanged : `The task ran in place, so its changes are already in “${dir}”.`}</p>
      </Empty>
    );
  }
  return (
    <div class="stack grow">
      <div class="row wrap">
        <p class="grow muted">{count(changes.files, 'file')} changed. To take them, run this in your checkout:</p>
        <Command text={`acpmesh apply ${shortId(id)}`} />
      </div>
      {check && <CheckResult check={check} />}
      <Diff id={id} changes={changes} />
    </div>
  );
}
