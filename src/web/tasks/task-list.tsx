import { ChevronLeft, ChevronRight, ListChecks, Plus, Search, SearchX } from 'lucide-preact';
import type { TargetedKeyboardEvent } from 'preact';
import { count } from '../../base/figures.ts';
import type { Input } from '../../client/calls.ts';
import type { Task } from '../../tasks/task.ts';
import { useLive } from '../live/hooks.ts';
import { node } from '../live/node.ts';
import { go, route, taskHref } from '../live/route.ts';
import { sleep } from '../live/socket.ts';
import { Stat } from '../parts/patch.tsx';
import { Empty, Heading, Pending, State } from '../parts/states.tsx';
import { ageOf, KINDS, whereOf } from './wording.ts';

const PAGE = 50;
const FROM_PEERS = 200;
const ASK_PEERS_MS = 2000;

const FILTERS: Record<string, Input<'tasks'>> = {
  All: {},
  Open: { open: true },
  Waiting: { open: true, states: ['waiting'] },
  Completed: { states: ['completed'] },
  Failed: { states: ['failed', 'interrupted'] },
  Cancelled: { states: ['cancelled'] },
};

function hrefWith(changes: Record<string, string>): string {
  const query = { ...Object.fromEntries(route.value.query), ...changes };
  return `#/tasks?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`;
}

function stepWithArrows(event: TargetedKeyboardEvent<HTMLAnchorElement>): void {
  const { nextElementSibling, previousElementSibling } = event.currentTarget.parentElement ?? {};
  const row = event.key === 'ArrowDown' ? nextElementSibling : event.key === 'ArrowUp' && previousElementSibling;
  if (!row) return;
  event.preventDefault();
  row.querySelector('a')?.focus();
}

function Row({ task }: { task: Task }) {
  const { id, kind, title, changes, createdAt, children = [] } = task;
  const { name, Icon } = KINDS[kind];
  return (
    <li>
      <a href={taskHref(id)} onKeyDown={stepWithArrows}>
        <Icon size={16} />
        <span class="what clip">{title || 'Untitled'}</span>
        <span class="changed">{changes && changes.files > 0 && <Stat {...changes} />}</span>
        <span class="where muted clip">
          {kind === 'task' ? whereOf(task) : kind === 'fanout' ? `${name}, ${count(children.length, 'agent')}` : name}
        </span>
        <State state={task.state} />
        <time class="muted" title={new Date(createdAt).toLocaleString()}>
          {ageOf(task)}
        </time>
      </a>
    </li>
  );
}

/** This node's own tasks set the pages, so a slow peer holds nothing up. Peers' tasks go where their age puts them. */
function useTasks(query: Input<'tasks'>, before?: string) {
  const own = useLive(
    async (options) => {
      const { tasks } = await node.tasks({ ...query, before, limit: PAGE + 1, text: false }, options);
      const newer = before ? await node.show({ id: before, text: false }, options) : undefined;
      const older = tasks.length > PAGE ? tasks[PAGE - 1] : undefined;
      return { tasks: tasks.slice(0, PAGE), newer, older };
    },
    [query, before],
  );
  const mesh = useLive(
    (options) => node.tasks({ ...query, limit: FROM_PEERS, mesh: true, text: false }, options),
    [query],
    () => sleep(ASK_PEERS_MS),
  );
  if (!own.value) return { error: own.error };
  const { tasks, newer, older } = own.value;
  const fits = ({ createdAt }: Task) =>
    createdAt > (older?.createdAt ?? 0) && createdAt < (newer?.createdAt ?? Infinity);
  const others = own.stale || mesh.stale ? [] : (mesh.value?.tasks ?? []);
  const all = [...tasks, ...others.filter((task) => fits(task) && !tasks.some(({ id }) => id === task.id))];
  return { tasks: all.sort((a, b) => b.createdAt - a.createdAt), next: older?.id, error: own.error, stale: own.stale };
}

export function TaskList() {
  const { query } = route.value;
  const search = query.get('search') ?? '';
  const filter = Object.keys(FILTERS).find((name) => name === query.get('filter')) ?? 'All';
  // The last task of each newer page.
  const trail = query.get('after')?.split('.') ?? [];
  const { tasks, next, error, stale } = useTasks(
    { ...FILTERS[filter], search: search.trim() || undefined },
    trail.at(-1),
  );
  const narrow = (changes: Record<string, string>) => go(hrefWith({ ...changes, after: '' }), { replace: true });
  function turnTo(ids: string[]): void {
    go(hrefWith({ after: ids.join('.') }));
    scrollTo(0, 0);
  }
  const start = (
    <a class="button primary" href="#/new">
      <Plus size={16} /> New task
    </a>
  );

  return (
    <div class="page">
      <Heading title="Tasks" lead="This node’s, and the latest on its online peers.">
        {start}
      </Heading>
      <div class="row wrap">
        <label class="search grow">
          <Search size={16} />
          <input
            type="search"
            aria-label="Search tasks"
            placeholder="Search by title, agent or id"
            maxLength={200}
            value={search}
            onInput={({ currentTarget }) => narrow({ search: currentTarget.value })}
          />
        </label>
        <div class="segments">
          {Object.keys(FILTERS).map((name) => (
            <button key={name} type="button" aria-pressed={name === filter} onClick={() => narrow({ filter: name })}>
              {name}
            </button>
          ))}
        </div>
      </div>
      {(!tasks || error) && <Pending error={error} />}
      {tasks?.length === 0 &&
        (search || filter !== 'All' ? (
          <Empty Icon={SearchX} title="No task matches">
            <a href="#/tasks">Clear the search and the filter</a>
          </Empty>
        ) : (
          <Empty Icon={ListChecks} title="No tasks yet">
            <p>
              Send one from here, from an editor, or with <code>acpmesh delegate</code>.
            </p>
          </Empty>
        ))}
      {tasks && tasks.length > 0 && (
        <ul class="card tasks" aria-label="Tasks" aria-busy={stale}>
          {tasks.map((task) => (
            <Row key={task.id} task={task} />
          ))}
        </ul>
      )}
      {(next || trail.length > 0) && (
        <div class="row end">
          <span class="muted">Page {trail.length + 1}</span>
          <button type="button" disabled={trail.length === 0} onClick={() => turnTo(trail.slice(0, -1))}>
            <ChevronLeft size={16} /> Newer
          </button>
          <button type="button" disabled={!next} onClick={() => next && !stale && turnTo([...trail, next])}>
            Older <ChevronRight size={16} />
          </button>
        </div>
      )}
    </div>
  );
}
