import { UserPlus } from 'lucide-preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../live/node.ts';
import { Heading, Problem, State } from '../parts/states.tsx';
import { Deployments } from './deployments.tsx';
import { Invite } from './invite.tsx';
import { membersOf, stateOf, totalsOf } from './members.ts';
import { NodeCard } from './node-card.tsx';
import { Picture } from './picture.tsx';

export function MeshPage({ mesh }: { mesh: Overview }) {
  const [inviting, setInviting] = useState(false);
  const members = membersOf(mesh);
  const paired = members.filter(({ state }) => state !== 'unpaired');
  const strangers = members.filter(({ state }) => state === 'unpaired');
  const online = paired.filter(({ state }) => state === 'online');
  const { slots, running, queued } = totalsOf(online);
  const agents = paired.flatMap((member) => member.agents);
  const ready = paired.flatMap((member) => (stateOf(member) === 'online' ? member.agents : []));
  const figures = [
    ['Nodes online', online.length, paired.length],
    ['Agents ready', ready.filter(({ health }) => health === 'healthy').length, agents.length],
    ['Slots busy', running, slots],
    ['Turns queued', queued],
  ];
  // Requests have a page of their own, and agents' problems are on their cards.
  const hints = mesh.status.hints.filter(
    (hint) => !hint.startsWith('Waiting for') && !agents.some(({ problem }) => problem === hint),
  );
  const lead =
    paired.length > 1 ? `As ${mesh.status.name} sees it.` : 'Only this node so far. Invite another to share work.';

  return (
    <div class="page">
      <Heading title="Mesh" lead={lead}>
        {mesh.status.role === 'member' && (
          <button type="button" class="primary" onClick={() => setInviting(true)}>
            <UserPlus size={16} /> Invite a node
          </button>
        )}
      </Heading>
      {inviting && <Invite onClose={() => setInviting(false)} />}
      {hints.map((hint) => (
        <Problem key={hint} tone="warn" text={hint} />
      ))}
      <div class="card map">
        <Picture members={members} />
        <dl>
          {figures.map(([label, part, whole]) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>
                {part} {whole !== undefined && <span>of {whole}</span>}
              </dd>
            </div>
          ))}
        </dl>
      </div>
      <h2 class="section">Nodes</h2>
      <div class="nodes">
        {paired.map((member) => (
          <NodeCard key={member.id} member={member} load={mesh.load[member.id] ?? []} stepMs={mesh.loadStepMs} />
        ))}
      </div>
      {strangers.length > 0 && (
        <>
          <h2 class="section">
            Seen nearby{' '}
            <span class="muted">Anyone can claim a name. They get nothing until they join with an invite.</span>
          </h2>
          <ul class="card rows" aria-label="Seen nearby">
            {strangers.map(({ id, name, address }) => (
              <li key={id}>
                <b class="clip">{name}</b>
                <span class="grow muted clip">{address}</span>
                <State state="unpaired" />
              </li>
            ))}
          </ul>
        </>
      )}
      <Deployments peers={mesh.peers} />
    </div>
  );
}
