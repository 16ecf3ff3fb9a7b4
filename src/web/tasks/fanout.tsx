import { Trophy } from 'lucide-preact';
import { count, usageText } from '../../base/figures.ts';
import { shortId } from '../../base/ids.ts';
import type { Task } from '../../tasks/task.ts';
import { taskHref } from '../live/route.ts';
import { Command } from '../parts/command.tsx';
import { Fold } from '../parts/fold.tsx';
import { Markdown } from '../parts/markdown.tsx';
import { Stat } from '../parts/patch.tsx';
import { Problem, State } from '../parts/states.tsx';
import { CheckResult, Diff } from './changes.tsx';
import { isOpen, whereOf } from './wording.ts';

const ANSWER_CHARS = 6000;
/** With more results than this, each diff is fetched when it is opened. */
const OPEN_DIFFS = 6;

function Result({ result, won, showsDiff }: { result: Task; won: boolean; showsDiff: boolean }) {
  const { id, text, check, changes, error, usage } = result;
  return (
    <article class={`card result ${won ? 'won' : ''}`}>
      <div class="stack tight">
        <div class="row">
          <h2 class="grow clip">
            <a href={taskHref(id)}>{whereOf(result)}</a>
          </h2>
          {won && (
            <span class="tag good">
              <Trophy size={13} /> Best
            </span>
          )}
        </div>
        <p class="facts">
          <State state={result.state} />
          {usageText(usage)}
        </p>
      </div>
      <div class="stack tight">
        {text && <Markdown text={text.slice(0, ANSWER_CHARS)} />}
        {text.length > ANSWER_CHARS && <a href={taskHref(id)}>Read the whole answer</a>}
        {!text && !error && <p class="muted">{isOpen(result) ? 'No answer yet.' : 'No answer.'}</p>}
        <Problem text={error?.message} />
      </div>
      <div>{check && <CheckResult check={check} />}</div>
      <div class="stack tight">
        {changes && changes.files > 0 && (
          <>
            <Fold
              class="tool flush"
              startsOpen={showsDiff}
              summary={
                <>
                  {count(changes.files, 'file')} <Stat {...changes} />
                </>
              }
            >
              <Diff id={id} changes={changes} />
            </Fold>
            <Command text={`acpmesh apply ${shortId(id)}`} />
          </>
        )}
      </div>
    </article>
  );
}

export function Fanout({ task, results }: { task: Task; results: Task[] }) {
  return (
    <>
      <Problem text={task.error?.message} />
      <div class="results">
        {results.map((result) => (
          <Result
            key={result.id}
            result={result}
            won={result.id === task.winner}
            showsDiff={results.length <= OPEN_DIFFS}
          />
        ))}
      </div>
    </>
  );
}
