import { Laptop, Plus, Server, Unplug } from 'lucide-preact';
import { type Member, stateOf } from './members.ts';

const MOST_DRAWN = 12;
const MOST_ARCS = 16;

/** A ring with an arc for each slot, lit while a turn holds it. */
function Slots({ slots, running }: Member) {
  const arcs = Math.min(slots, MOST_ARCS);
  const lit = Math.ceil((running / slots) * arcs);
  const gap = arcs > 1 ? 4 : 0;
  return (
    <svg class="ring" viewBox="0 0 56 56" aria-hidden="true">
      {Array.from({ length: arcs }, (_, i) => (
        <circle
          key={i}
          class={i < lit ? 'lit' : ''}
          cx="28"
          cy="28"
          r="26"
          pathLength="100"
          stroke-dasharray={`${100 / arcs - gap} 100`}
          stroke-dashoffset={(-100 * i) / arcs - gap / 2}
        />
      ))}
    </svg>
  );
}

function captionOf(member: Member): string {
  if (stateOf(member) !== 'online') return stateOf(member);
  return member.slots === 0 ? 'no agents' : `${member.running} of ${member.slots} busy`;
}

/** This node and its links. The cards below it say the same in words. */
export function Picture({ members: [self, ...peers] }: { members: [Member, ...Member[]] }) {
  const drawn = peers.slice(0, MOST_DRAWN);
  const rows = Math.ceil(drawn.length / 2);
  // Peers take turns to the right and to the left. Places are in hundredths of the picture.
  const around = drawn.map((member, i) => {
    const onThisSide = i % 2 === 0 ? rows : drawn.length - rows;
    return { member, x: i % 2 === 0 ? 84 : 16, y: (100 * (Math.floor(i / 2) + 0.5)) / onThisSide };
  });
  const middle = drawn.length === 1 ? 16 : 50;
  const label = `${self.name} and its links: ${peers.map((peer) => `${peer.name}, ${captionOf(peer)}`).join('; ') || 'none'}`;
  return (
    <div class="picture" role="img" aria-label={label}>
      <div class="plot" style={{ '--rows': Math.max(1, rows) }}>
        <svg class="links" viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          {around.map(({ member, x, y }) => (
            <path
              key={member.id}
              class={`${stateOf(member)} ${member.running > 0 ? 'active' : ''}`}
              d={`M${middle} 50 C${(middle + x) / 2} 50 ${(middle + x) / 2} ${y} ${x} ${y}`}
            />
          ))}
        </svg>
        {[{ member: self, x: middle, y: 50 }, ...around].map(({ member, x, y }) => {
          const Icon = member.self ? Laptop : { online: Server, offline: Unplug, unpaired: Plus }[member.state];
          return (
            <div
              key={member.id}
              class={`spot ${stateOf(member)} ${member.self ? 'self' : ''}`}
              style={{ left: `${x}%`, top: `${y}%` }}
            >
              <span class="disc">
                {member.state === 'online' && <Slots {...member} />}
                <Icon size={20} strokeWidth={1.75} />
              </span>
              <b class="clip">{member.name}</b>
              <small>{captionOf(member)}</small>
            </div>
          );
        })}
      </div>{' '}
      {peers.length > drawn.length && <small class="rest">and {peers.length - drawn.length} more below</small>}
    </div>
  );
}
