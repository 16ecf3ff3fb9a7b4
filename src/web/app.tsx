import { ListChecks, LogOut, Plus, ShieldQuestion, Waypoints, WifiOff } from 'lucide-preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { messageOf } from '../base/errors.ts';
import { Approvals } from './approvals.tsx';
import { Composer } from './composer.tsx';
import { type Live, useLive } from './live/hooks.ts';
import { node, type Overview, overview, type Waiting } from './live/node.ts';
import { route } from './live/route.ts';
import { key, linkRefused, signOut } from './live/sign-in.ts';
import { connection } from './live/socket.ts';
import { MeshPage } from './mesh/mesh-page.tsx';
import { Command } from './parts/command.tsx';
import { Problem } from './parts/states.tsx';
import { TaskList } from './tasks/task-list.tsx';
import { TaskPage } from './tasks/task-page.tsx';

const PAGES = [
  { page: '', label: 'Mesh', Icon: Waypoints },
  { page: 'tasks', label: 'Tasks', Icon: ListChecks },
  { page: 'approvals', label: 'Approvals', Icon: ShieldQuestion },
  { page: 'new', label: 'New task', Icon: Plus },
];

function Gate({ title, text, command }: { title: string; text: string; command: string }) {
  return (
    <main class="gate">
      <img src="icon.svg" alt="" width="44" height="44" />
      <h1>{title}</h1>
      <p>{text}</p>
      <Command text={command} />
    </main>
  );
}

function Page({ mesh, waiting }: { mesh: Overview; waiting: Live<Waiting[]> }) {
  const { page, id } = route.value;
  const [fault] = useErrorBoundary();
  if (fault)
    return (
      <div class="page">
        <Problem text={`This view could not be drawn: ${messageOf(fault)}`} />
      </div>
    );
  if (page === 'tasks') return id ? <TaskPage id={id} /> : <TaskList />;
  if (page === 'approvals') return <Approvals waiting={waiting} />;
  return page === 'new' ? <Composer mesh={mesh} /> : <MeshPage mesh={mesh} />;
}

function Shell({ mesh }: { mesh: Overview }) {
  const { page, id } = route.value;
  const { name, version } = mesh.status;
  const waiting = useLive(async (options) => (await node.requests({}, options)).requests, []);
  const asks = waiting.value?.length ?? 0;
  const main = useRef<HTMLElement>(null);
  const place = useRef(`${page}/${id}`);
  const enter = () => main.current?.focus({ preventScroll: true });
  const here = PAGES.find((known) => known.page === page) ?? PAGES[0];

  useEffect(() => {
    document.title = `${asks > 0 ? `(${asks}) ` : ''}${here?.label} · ${name} · acpmesh`;
  }, [asks, here, name]);
  useLayoutEffect(() => {
    if (place.current === `${page}/${id}`) return;
    place.current = `${page}/${id}`;
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) enter();
  }, [page, id]);

  return (
    <div class="shell">
      <header class="side">
        <button type="button" class="skip" onClick={enter}>
          Skip to content
        </button>
        <div class="brand">
          <img src="icon.svg" alt="" width="26" height="26" />
          acpmesh
        </div>
        <nav aria-label="Pages">
          {PAGES.map((link) => (
            <a key={link.page} href={`#/${link.page}`} aria-current={link === here ? 'page' : undefined}>
              <link.Icon size={18} />
              {link.label}
              {link.page === 'approvals' && asks > 0 && <span class="count">{asks}</span>}
            </a>
          ))}
        </nav>
        <div class="identity">
          <span class={`dot ${connection.value === 'open' ? 'good' : 'bad'}`} />
          <span class="grow clip">
            <b>{name}</b> <span class="muted">{version}</span>
          </span>
          <button type="button" class="icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <LogOut size={16} />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <div role="status" class="link-state">
          {connection.value === 'lost' && (
            <p>
              <WifiOff size={16} /> Reconnecting to {name}. What you see may be out of date.
            </p>
          )}
        </div>
        <Page key={`${page}/${id}`} mesh={mesh} waiting={waiting} />
      </main>
    </div>
  );
}

export function App() {
  if (route.value.page === 'sign-in') return null;
  if (!key.value) {
    const [title, text] = linkRefused.value
      ? ['That link no longer works', 'A link signs in one browser, within a few minutes. Get a new one:']
      : ['Sign in to acpmesh', 'Run this in a terminal on the node’s machine. It opens a link that signs you in.'];
    return <Gate title={title} text={text} command="acpmesh ui" />;
  }
  if (overview.value) return <Shell mesh={overview.value} />;
  if (connection.value !== 'lost') return null;
  return <Gate title="The node is away" text="This page keeps trying. If the node has stopped:" command="acpmesh up" />;
}
