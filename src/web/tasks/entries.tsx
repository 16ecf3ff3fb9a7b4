import {
  Brain,
  Check,
  Circle,
  CircleCheck,
  CircleDot,
  FileText,
  Globe,
  LoaderCircle,
  Pencil,
  Search,
  Terminal,
  Wrench,
  X,
} from 'lucide-preact';
import { useMemo } from 'preact/hooks';
import stripAnsi from 'strip-ansi';
import { usageText } from '../../base/figures.ts';
import type { End } from '../../tasks/task.ts';
import { Fold } from '../parts/fold.tsx';
import { textOf } from '../parts/loose.ts';
import { Markdown } from '../parts/markdown.tsx';
import { Problem, State } from '../parts/states.tsx';
import { ToolDetails, Verbatim } from '../parts/tool-details.tsx';
import { CheckResult } from './changes.tsx';
import { type Entry, hasFinished } from './story.ts';

const LONGEST_PROMPT = 20_000;
const LONGEST_LINE = 2000;
const MOST_STEPS = 200;

const TOOL_ICONS = new Map([
  ['execute', Terminal],
  ['edit', Pencil],
  ['read', FileText],
  ['search', Search],
  ['fetch', Globe],
  ['think', Brain],
]);

function Tool({ call, over }: { call: Record<string, unknown>; over?: boolean }) {
  const Icon = TOOL_ICONS.get(textOf(call.kind)) ?? Wrench;
  const summary = (
    <>
      <Icon size={15} />
      <span class="clip">{(textOf(call.title) || textOf(call.kind) || 'Tool').slice(0, LONGEST_LINE)}</span>
      {call.status === 'completed' && <Check size={14} class="good" role="img" aria-label="done" />}
      {call.status === 'failed' && <X size={14} class="bad" role="img" aria-label="failed" />}
      {!hasFinished(call) && !over && <LoaderCircle size={14} class="spin" role="img" aria-label="under way" />}
    </>
  );
  return (
    <Fold class="tool" summary={summary}>
      <ToolDetails call={call} />
    </Fold>
  );
}

function Plan({ steps }: { steps: Record<string, unknown>[] }) {
  const done = steps.filter(({ status }) => status === 'completed').length;
  return (
    <div class="card plan">
      <p class="label">
        Plan · {done} of {steps.length} done
      </p>
      <ul>
        {steps.slice(0, MOST_STEPS).map(({ content, status }, i) => (
          <li key={i} class={status === 'completed' ? 'muted' : ''}>
            {status === 'completed' ? (
              <CircleCheck size={16} class="good" role="img" aria-label="done" />
            ) : status === 'in_progress' ? (
              <CircleDot size={16} class="busy" role="img" aria-label="under way" />
            ) : (
              <Circle size={16} class="idle" role="img" aria-label="to do" />
            )}
            {textOf(content).slice(0, LONGEST_LINE)}
          </li>
        ))}
      </ul>
    </div>
  );
}

function Ending({ end: { state, stopReason, empty, usage, error, check } }: { end: End }) {
  const cutShort = state === 'completed' && stopReason && stopReason !== 'end_turn' && `stopped by ${stopReason}`;
  return (
    <>
      <Problem text={error?.message} />
      {check && <CheckResult check={check} />}
      <p class="ending muted">
        <State state={state} />
        {[cutShort, empty && 'with no output', usageText(usage)].filter(Boolean).join(' · ')}
      </p>
    </>
  );
}

/** The story changes entries in place, so their fields say when to draw them again. */
export const EntryView = ({ entry }: { entry: Entry }) =>
  useMemo(() => viewOf(entry), [entry, ...Object.values(entry)]);

function viewOf(entry: Entry) {
  switch (entry.type) {
    case 'prompt':
      return (
        <div class="prompt">
          <p class="label">{entry.by}</p>
          {entry.text.length > LONGEST_PROMPT ? <Verbatim text={entry.text} /> : <p class="kept">{entry.text}</p>}
        </div>
      );
    case 'text':
      return <Markdown text={entry.text} />;
    case 'thought':
      return (
        <Fold
          class="tool"
          summary={
            <>
              <Brain size={15} /> Thinking
            </>
          }
        >
          <Markdown text={entry.text} />
        </Fold>
      );
    case 'image':
      return <img class="attached" src={entry.source} alt="Sent by the agent" />;
    case 'tool':
      return <Tool call={entry.call} over={entry.over} />;
    case 'plan':
      return <Plan steps={entry.steps} />;
    case 'note':
      return (
        <p class={`note kept ${entry.warning ? 'warn' : 'muted'}`}>{stripAnsi(entry.text.slice(0, LONGEST_LINE))}</p>
      );
    case 'end':
      return <Ending end={entry} />;
  }
}
