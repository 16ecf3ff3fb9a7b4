import { useState } from 'preact/hooks';
import { ago, duration } from '../../base/figures.ts';
import { useAction } from '../live/hooks.ts';
import { node } from '../live/node.ts';
import { Dialog, Dismiss } from '../parts/forms.tsx';
import { Problem, State, toneOf } from '../parts/states.tsx';
import { type Member, stateOf } from './members.ts';

const CHART_HEIGHT = 32;

function Load({ steps, stepMs, slots }: { steps: (number | null)[]; stepMs: number; slots: number }) {
  const peak = Math.max(0, ...steps.map(Number));
  const span = duration(steps.length * stepMs);
  const bar = (running: number | null, i: number) => {
    const height = Math.max(1.5, (CHART_HEIGHT * Number(running)) / Math.max(slots, peak));
    const kind = running === null ? 'unknown' : running > 0 ? 'lit' : '';
    return <rect key={i} class={kind} x={i + 0.15} y={CHART_HEIGHT - height} width="0.7" height={height} />;
  };
  return (
    <div class="load">
      <svg viewBox={`0 0 ${steps.length} ${CHART_HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
        {steps.map(bar)}
      </svg>
      <small class="row">
        <span class="grow">Load, last {span}</span> peak {peak} of {slots}
      </small>
    </div>
  );
}

function Controls({ member: { id, name, enabled } }: { member: Member }) {
  const action = useAction();
  const [removing, setRemoving] = useState(false);
  const manage = (how: 'enable' | 'disable' | 'remove') => action.run(() => node.managePeer({ name: id, action: how }));
  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-disabled={action.blocked}
        aria-label={`${enabled ? 'Disable' : 'Enable'} ${name}`}
        onClick={() => manage(enabled ? 'disable' : 'enable')}
      >
        {enabled ? 'Disable' : 'Enable'}
      </button>
      <button type="button" class="quiet" aria-label={`Remove ${name}`} onClick={() => setRemoving(true)}>
        Remove
      </button>
      {!removing && <Problem text={action.error} />}
      {removing && (
        <Dialog title={`Remove ${name} from the mesh?`} onClose={() => setRemoving(false)}>
          <p>Every node drops it, and its tasks are cancelled. To come back it needs a new invite.</p>
          <Problem text={action.error} />
          <div class="row end">
            <Dismiss label="Keep it" />
            <button type="button" class="danger" aria-disabled={action.blocked} onClick={() => manage('remove')}>
              Remove
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}

export function NodeCard({ member, load, stepMs }: { member: Member; load: (number | null)[]; stepMs: number }) {
  const { name, self, role, agents, state, seenAt, problem, address, draining, slots } = member;
  const seen = state === 'offline' && seenAt && `seen ${ago(seenAt)}`;
  return (
    <article class="card node">
      <div>
        <div class="row">
          <h3 class="grow clip">{name}</h3>
          <State state={stateOf(member)} />
        </div>
        <small>{[self && 'this node', role, draining && 'draining', seen].filter(Boolean).join(' · ')}</small>
      </div>
      <Problem tone="warn" text={problem} />
      <ul class="agents grow">
        {agents.length === 0 && <li class="muted">No agents</li>}
        {agents.map(({ name: agent, health, description, running, slots, queued, problem }) => (
          <li key={agent}>
            <div class="row">
              <span class={`dot ${state === 'online' ? toneOf(health) : 'idle'}`} title={health} />
              <b class="clip">{agent}</b>
              <span class={`grow ${toneOf(health)}`}>{health !== 'healthy' && health}</span>
              <span class="muted figures">
                {running}/{slots} slots{queued > 0 && `, ${queued} queued`}
              </span>
            </div>
            {(problem ?? description) && <small class="kept">{problem ?? description}</small>}
          </li>
        ))}
      </ul>
      {slots > 0 && <Load steps={load} stepMs={stepMs} slots={slots} />}
      <div class="row wrap foot">
        <small class="grow clip" title={address}>
          {address}
        </small>
        {!self && <Controls member={member} />}
      </div>
    </article>
  );
}
