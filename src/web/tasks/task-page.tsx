import { ArrowLeft, ArrowUp, CircleStop } from 'lucide-preact';
import { usageText } from '../../base/figures.ts';
import { shortId } from '../../base/ids.ts';
import { useAction, useLive } from '../live/hooks.ts';
import { nextPulse, node, type Shown } from '../live/node.ts';
import { go, route, taskHref } from '../live/route.ts';
import { sleep } from '../live/socket.ts';
import { type Entries, Form } from '../parts/forms.tsx';
import { Stat } from '../parts/patch.tsx';
import { Request } from '../parts/request.tsx';
import { Pending, Problem, State } from '../parts/states.tsx';
import { Changes } from './changes.tsx';
import { Debate } from './debate.tsx';
import { Fanout } from './fanout.tsx';
import { Transcript } from './transcript.tsx';
import { ageOf, isOpen, KINDS, whereOf } from './wording.ts';

const GROUP_REST_MS = 500;

function FollowUp({ task }: { task: Shown }) {
  const action = useAction();
  const send = ({ text }: Entries, form: HTMLFormElement) =>
    action.run(async () => {
      await node.send({ id: task.id, prompt: text('prompt') ?? '' });
      form.reset();
      if (route.value.tab) go(taskHref(task.id), { replace: true });
    });
  const placeholder = isOpen(task) ? 'Queue a follow-up…' : 'Follow up…';
  return (
    <Form class="follow-up" onSend={send}>
      <Problem text={action.error} />
      <div class="box">
        <textarea name="prompt" rows={1} required aria-label="Follow up" placeholder={placeholder} />
        <button
          type="submit"
          class="primary"
          aria-label="Send"
          title="Send (Ctrl + Enter)"
          aria-disabled={action.blocked}
        >
          <ArrowUp size={16} />
        </button>
      </div>
    </Form>
  );
}

/** A fan-out or a debate. Its children's text is not among its own events, so it is read afresh while it runs. */
function Group({ task }: { task: Shown }) {
  const { value: whole, error } = useLive(
    (options) => node.show({ id: task.id }, options),
    [task.id],
    (read) => {
      if (read.state === 'running') return sleep(GROUP_REST_MS);
      return isOpen(read) || !(read.rounds ?? read.results) ? nextPulse() : undefined;
    },
  );
  if (!whole) return <Pending error={error} />;
  if (whole.rounds) return <Debate task={whole} rounds={whole.rounds} />;
  if (whole.results) return <Fanout task={whole} results={whole.results} />;
  return (
    <Problem tone="warn" text={`${task.peer} led this and has its record. It will show once that node is online.`} />
  );
}

function Header({ task, tab }: { task: Shown; tab: string }) {
  const { id, kind, title, parent, changes } = task;
  const action = useAction();
  const facts = [
    kind === 'task' ? whereOf(task) : KINDS[kind].name,
    task.model,
    `from ${task.caller}, ${ageOf(task)}`,
    usageText(task.usage),
    shortId(id),
  ];
  const tabs = {
    '': kind === 'task' ? 'Transcript' : 'Overview',
    ...(kind === 'task' ? { changes: 'Changes' } : { log: 'Log' }),
  };
  return (
    <div class="task-head">
      <div class="row">
        <a
          class="button icon"
          href={parent ? taskHref(parent) : '#/tasks'}
          aria-label={parent ? 'Back to its parent' : 'All tasks'}
        >
          <ArrowLeft size={18} />
        </a>
        <h1 class="grow">{title || 'Untitled'}</h1>
        {isOpen(task) && (
          <button type="button" aria-disabled={action.blocked} onClick={() => action.run(() => node.cancel({ id }))}>
            <CircleStop size={15} /> Cancel
          </button>
        )}
      </div>
      <p class="facts">
        <span role="status">
          <State state={task.state} />
        </span>
        {facts.filter(Boolean).map((fact) => (
          <span key={fact}>{fact}</span>
        ))}
      </p>
      {kind === 'task' && task.children && (
        <p class="facts">
          <span>Delegated</span>
          {task.children.map((child) => {
            const known = task.tree?.find((one) => one.id === child);
            return (
              <a key={child} href={taskHref(child)}>
                {known ? `${whereOf(known)} (${known.state})` : shortId(child)}
              </a>
            );
          })}
        </p>
      )}
      <Problem text={action.error} />
      <nav class="tabs" aria-label="Views of the task">
        {Object.entries(tabs).map(([name, label]) => (
          <a
            key={name}
            href={`${taskHref(id)}/${name}`}
            aria-current={name === tab ? 'page' : undefined}
            onClick={() => scrollTo(0, 0)}
          >
            {label} {name === 'changes' && changes && changes.files > 0 && <Stat {...changes} />}
          </a>
        ))}
      </nav>
    </div>
  );
}

export function TaskPage({ id }: { id: string }) {
  const { tab = '' } = route.value;
  const { value: task, error } = useLive((options) => node.show({ id, text: false }, options), [id]);
  if (!task)
    return (
      <div class="page narrow">
        <h1 hidden={!error}>This task cannot be shown</h1>
        <Pending error={error} />
        {error && <a href="#/tasks">All tasks</a>}
      </div>
    );
  const single = task.kind === 'task';
  const requests = task.requests.map((request) => <Request key={request.id} request={request} task={task} />);
  return (
    <div class={`page task ${single ? 'narrow' : 'full'}`}>
      <Header task={task} tab={tab} />
      <Problem text={error} />
      {tab === 'changes' ? (
        <Changes task={task} />
      ) : single || tab === 'log' ? (
        <Transcript task={task}>{requests}</Transcript>
      ) : (
        <>
          {requests}
          <Group task={task} />
        </>
      )}
      {single && <FollowUp task={task} />}
    </div>
  );
}
