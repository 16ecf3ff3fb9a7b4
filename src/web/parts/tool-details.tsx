import { useState } from 'preact/hooks';
import stripAnsi from 'strip-ansi';
import { count } from '../../base/figures.ts';
import { exact } from '../../client/exact.ts';
import { Fold } from './fold.tsx';
import { fieldsOf, listOf, textOf } from './loose.ts';
import { Edit } from './patch.tsx';

const CHARS_AT_ONCE = 20_000;

/** Text as it is, a piece at a time if there is much. */
export function Verbatim({ text }: { text: string }) {
  const [shown, setShown] = useState(CHARS_AT_ONCE);
  return (
    <pre>
      {text.slice(0, shown)}
      {text.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more ({count(text.length - shown, 'character')} left)
        </button>
      )}
    </pre>
  );
}

const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value, undefined, 2));
const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** What a tool call runs, changes and returns. Its title is only the agent's word for it. */
export function ToolDetails({ call }: { call: Record<string, unknown> }) {
  const { command, cmd, ...others } = fieldsOf(call.rawInput);
  const run = command ?? cmd;
  const content = listOf(call.content);
  const edits = content.filter(({ type }) => type === 'diff');
  const output = content.map((part) => textOf(fieldsOf(part.content).text)).filter(Boolean);
  if (output.length === 0 && call.rawOutput != null) output.push(asText(call.rawOutput));
  const paths = listOf(call.locations)
    .map(({ path }) => textOf(path))
    .filter((path) => !edits.some((edit) => edit.path === path));
  const explained = run != null || edits.length > 0;
  const hasInput = typeof call.rawInput === 'string' || Object.keys(others).length > 0;
  const input = hasInput && <Verbatim text={exact(asText(call.rawInput))} />;
  return (
    <div class="stack tight">
      {run != null && (
        <pre class="shell-command">
          {exact(Array.isArray(run) ? run.map(asText).map(quoted).join(' ') : asText(run))}
        </pre>
      )}
      {edits.map(({ path, oldText, newText }, i) => (
        <Edit key={i} path={textOf(path)} before={textOf(oldText)} after={textOf(newText)} />
      ))}
      {paths.length > 0 && <Verbatim text={exact(paths.join('\n'))} />}
      {input && explained ? (
        <Fold class="tool" summary="Full input">
          {input}
        </Fold>
      ) : (
        input
      )}
      {output.length > 0 && <Verbatim text={stripAnsi(output.join('\n'))} />}
    </div>
  );
}
