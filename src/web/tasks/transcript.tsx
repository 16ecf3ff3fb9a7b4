import { ArrowDownToLine, ArrowUpToLine } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useLive } from '../live/hooks.ts';
import { nextPulse, node, type Shown } from '../live/node.ts';
import { sleep } from '../live/socket.ts';
import { Pending } from '../parts/states.tsx';
import { EntryView } from './entries.tsx';
import { Story } from './story.ts';
import { isOpen } from './wording.ts';

const SHEETS_AT_ONCE = 12;
const SHEETS_A_TURN = 6;
const FRAME_MS = 30;
/** Output that comes faster than anyone can read is drawn less often, and only enough of it to fill the window. */
const RUSH = { events: 100, sheets: 3, frameMs: 120 };
const NEAR_END_PX = 80;

const DOING: Record<string, string> = { queued: 'Waiting for a slot', running: 'Working' };

const isAtEnd = () => scrollY + innerHeight >= document.documentElement.scrollHeight - NEAR_END_PX;
const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);

function useStory({ id, last }: Shown) {
  const [story] = useState(() => new Story());
  const [opened] = useState(last);
  const { value, error } = useLive(
    async (options) => {
      // What is there already is read in one go, and drawn once.
      for (const caughtUp = story.last >= opened; ; ) {
        const { events, done } = await node.events({ id, after: story.last }, options);
        for (const event of events) story.read(event);
        if (done || story.last >= opened) return { done, rushing: caughtUp && !done && events.length > RUSH.events };
      }
    },
    [id],
    ({ done, rushing }) => (done ? nextPulse() : sleep(rushing ? RUSH.frameMs : FRAME_MS)),
  );
  return { story, ready: value !== undefined, rushing: value?.rushing, error };
}

/** `children` follow the latest entry. */
export function Transcript({ task, children }: { task: Shown; children: ComponentChildren }) {
  const { story, ready, rushing, error } = useStory(task);
  const total = story.sheets.length;
  const latest = Math.max(0, total - SHEETS_AT_ONCE);
  /** Whether to stay at the end as it grows. */
  const following = useRef<boolean | undefined>(undefined);
  const first = useRef(0);
  const [turned, setTurned] = useState<{ anchor?: Element | null; top?: number }>();
  const list = useRef<HTMLDivElement>(null);

  if (ready) following.current ??= isOpen(task) || latest > 0;
  if (following.current) first.current = rushing ? Math.max(0, total - RUSH.sheets) : latest;
  const from = first.current;
  const reachesEnd = from >= latest;

  useLayoutEffect(() => {
    let before = scrollY;
    const watch = () => {
      if (following.current === undefined) return;
      if (isAtEnd()) following.current = first.current >= story.sheets.length - SHEETS_AT_ONCE;
      else if (scrollY < before) following.current = false;
      before = scrollY;
    };
    addEventListener('scroll', watch, { passive: true });
    return () => removeEventListener('scroll', watch);
  }, [story]);
  const extent = `${story.last}/${task.requests.length}/${task.state}/${ready}/${rushing}`;
  useLayoutEffect(() => {
    if (following.current) scrollToEnd();
  }, [extent]);
  // Turning keeps what was being read where it was.
  useLayoutEffect(() => {
    if (turned?.anchor) scrollBy(0, turned.anchor.getBoundingClientRect().top - (turned.top ?? 0));
    else if (turned && following.current) scrollToEnd();
    else if (turned) scrollTo(0, 0);
  }, [turned]);

  function turn(to: number, anchor?: Element | null, follow = false): void {
    first.current = to;
    following.current = follow;
    setTurned({ anchor, top: anchor?.getBoundingClientRect().top });
  }

  if (!ready) return <Pending error={error} />;
  return (
    <div class="transcript">
      {from > 0 && (
        <div class="row center">
          <button
            type="button"
            onClick={() => turn(Math.max(0, from - SHEETS_A_TURN), list.current?.firstElementChild)}
          >
            Show earlier
          </button>
          <button type="button" onClick={() => turn(0)}>
            <ArrowUpToLine size={15} /> Go to the start
          </button>
        </div>
      )}
      <div class="sheets" ref={list}>
        {story.sheets.slice(from, from + SHEETS_AT_ONCE).map((sheet, i) => (
          <div key={from + i} class="sheet">
            {sheet.map((entry, n) => (
              <EntryView key={n} entry={entry} />
            ))}
          </div>
        ))}
      </div>
      {!reachesEnd && (
        <div class="row center">
          <button
            type="button"
            onClick={() => turn(Math.min(latest, from + SHEETS_A_TURN), list.current?.lastElementChild)}
          >
            Show later
          </button>
          <button type="button" onClick={() => turn(latest, null, true)}>
            <ArrowDownToLine size={15} /> Go to the end
          </button>
        </div>
      )}
      {children}
      {reachesEnd && DOING[task.state] && <p class="working muted">{DOING[task.state]}</p>}
      {[...story.queued].map(([turn, prompt]) => (
        <EntryView key={turn} entry={{ ...prompt, by: `${prompt.by}, next in line` }} />
      ))}
      {error && <Pending error={error} />}
    </div>
  );
}
