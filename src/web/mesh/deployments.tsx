import type { CallOptions } from '../../client/calls.ts';
import { useLive } from '../live/hooks.ts';
import { node, type Overview } from '../live/node.ts';
import { sleep } from '../live/socket.ts';
import { Problem, State } from '../parts/states.tsx';

const CHANGING_MS = 3000;

const list = async (options: CallOptions) => (await node.deployments({}, options)).deployments;

export function Deployments({ peers }: Pick<Overview, 'peers'>) {
  const links = peers.flatMap(({ id, state }) => (state === 'unpaired' ? [] : [id, state]));
  const { value: deployments = [], error } = useLive(list, links, (listed) =>
    listed.some(({ state }) => state === 'changing') ? sleep(CHANGING_MS) : undefined,
  );
  if (deployments.length === 0) return <Problem text={error} />;
  return (
    <>
      <h2 class="section">
        Deployments <span class="muted">Containers that this node started over SSH.</span>
      </h2>
      <ul class="card rows" aria-label="Deployments">
        {deployments.map(({ name, host, state, version, via, problem }) => (
          <li key={name}>
            <b class="clip">{name}</b>
            <span class="grow muted clip">
              {[host, version, via && `through a ${via}`].filter(Boolean).join(' · ')}
            </span>
            <State state={state} />
            <Problem tone="warn" text={problem} />
          </li>
        ))}
      </ul>
    </>
  );
}
