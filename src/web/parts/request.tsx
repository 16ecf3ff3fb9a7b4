import { MessageCircleQuestion, ShieldQuestion } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Question } from '../../acp/question.ts';
import { exact } from '../../client/exact.ts';
import { useAction } from '../live/hooks.ts';
import { node, type Waiting } from '../live/node.ts';
import { whereOf } from '../tasks/wording.ts';
import { Form } from './forms.tsx';
import { Problem } from './states.tsx';
import { ToolDetails } from './tool-details.tsx';

const WISHES = new Map([
  ['execute', 'run a command'],
  ['edit', 'edit a file'],
  ['read', 'read a file'],
  ['delete', 'delete a file'],
  ['move', 'move a file'],
  ['search', 'search'],
  ['fetch', 'fetch from the network'],
]);

function AnswerField({ choices }: Question) {
  if (!choices) return <textarea name="answer" rows={2} required aria-label="Your answer" />;
  return (
    <div class="row wrap" role="radiogroup" aria-label="Your answer">
      {choices.map((choice) => (
        <label key={choice} class="choice">
          <input type="radio" name="answer" value={choice} required /> {exact(choice)}
        </label>
      ))}
    </div>
  );
}

/** The second half of a double click would land on the next request, which has moved into this one's place. */
function ignoreSecondClick(click: MouseEvent): void {
  if (click.detail <= 1) return;
  click.preventDefault();
  click.stopPropagation();
}

/** A permission request or a question that waits for a person. `children` say where it belongs. */
export function Request({ request, task, children }: Waiting & { children?: ComponentChildren }) {
  const { id, toolCall, question, from = whereOf(task) } = request;
  const action = useAction();
  const [answered, setAnswered] = useState(false);
  const blocked = action.blocked || answered;
  function answer(given: { allow: boolean; text?: string }): void {
    if (!answered) action.run(() => node.answer({ id: task.id, request: id, ...given }).then(() => setAnswered(true)));
  }
  const [Icon, verb, wish] = question
    ? [MessageCircleQuestion, 'has', 'a question']
    : [ShieldQuestion, 'wants to', WISHES.get(toolCall.kind ?? '') ?? 'use a tool'];
  const text = question?.text ?? toolCall.title;
  // A permission has no submit button, so that no stray Enter can grant it.
  return (
    <Form class="card request" onSend={({ all }) => question && answer({ allow: true, text: all('answer')[0] })}>
      <h2>
        <Icon size={18} />
        <span>
          {from} <span class="muted">{verb}</span> {wish}
        </span>
      </h2>
      {text && <p class="kept">{exact(text)}</p>}
      {question ? <AnswerField {...question} /> : <ToolDetails call={toolCall} />}
      <Problem text={action.error} />
      <div class="row wrap">
        <span class="grow muted clip">{children}</span>
        <div class="row" onClickCapture={ignoreSecondClick}>
          <button type="button" aria-disabled={blocked} onClick={() => answer({ allow: false })}>
            {question ? 'Decline' : 'Deny'}
          </button>
          <button
            type={question ? 'submit' : 'button'}
            class="primary"
            aria-disabled={blocked}
            onClick={() => question || answer({ allow: true })}
          >
            {question ? 'Answer' : 'Approve once'}
          </button>
        </div>
      </div>
    </Form>
  );
}
