import { ShieldCheck } from 'lucide-preact';
import { useRef } from 'preact/hooks';
import { count } from '../base/figures.ts';
import type { Live } from './live/hooks.ts';
import { overview, type Waiting } from './live/node.ts';
import { taskHref } from './live/route.ts';
import { Request } from './parts/request.tsx';
import { Empty, Heading, Pending, Problem } from './parts/states.tsx';

const MOST_SHOWN = 50;

/** A new request goes to the end, so that it never takes the place of one that is about to be clicked. */
function useArrivalOrder(waiting: Waiting[] | undefined): Waiting[] | undefined {
  const order = useRef<string[]>([]);
  const byId = new Map(waiting?.map((one) => [one.request.id, one]));
  order.current = [...new Set([...order.current, ...byId.keys()])].filter((id) => byId.has(id));
  return waiting && order.current.flatMap((id) => byId.get(id) ?? []);
}

export function Approvals({ waiting: { value, error } }: { waiting: Live<Waiting[]> }) {
  const waiting = useArrivalOrder(value);
  const away = overview.value?.peers.filter(({ state }) => state === 'offline').map(({ name }) => name) ?? [];
  return (
    <div class="page narrow">
      <Heading title="Approvals" lead="Requests and questions from agents anywhere in the mesh." />
      {away.length > 0 && (
        <Problem tone="warn" text={`Requests on offline nodes may be missing: ${away.join(', ')}.`} />
      )}
      {(!waiting || error) && <Pending error={error} />}
      {waiting?.length === 0 && (
        <Empty Icon={ShieldCheck} title="Nothing is waiting">
          <p>When an agent asks for something that its task’s policy does not settle, it shows here.</p>
        </Empty>
      )}
      {waiting?.slice(0, MOST_SHOWN).map(({ request, task }) => (
        <Request key={request.id} request={request} task={task}>
          For <a href={taskHref(task.id)}>{task.title}</a> from {task.caller}
        </Request>
      ))}
      {waiting && waiting.length > MOST_SHOWN && (
        <p class="muted">{count(waiting.length - MOST_SHOWN, 'more request')} will follow these.</p>
      )}
    </div>
  );
}
