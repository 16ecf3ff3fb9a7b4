import type { Peer } from '../../mesh/nodes.ts';
import type { Overview } from '../live/node.ts';

export type Member = Omit<Peer, 'role'> & {
  role?: string;
  self?: boolean;
  slots: number;
  running: number;
  queued: number;
};

function withTotals(member: Omit<Member, 'slots' | 'running' | 'queued'>): Member {
  // An offline peer's card is the last that was heard.
  const agents = member.agents.map((agent) =>
    member.state === 'online' ? agent : { ...agent, running: 0, queued: 0 },
  );
  return { ...member, agents, ...totalsOf(agents) };
}

export function totalsOf(parts: Pick<Member, 'slots' | 'running' | 'queued'>[]) {
  const sum = (field: 'slots' | 'running' | 'queued') => parts.reduce((total, part) => total + part[field], 0);
  return { slots: sum('slots'), running: sum('running'), queued: sum('queued') };
}

/** This node, then its peers by name, strangers last. */
export function membersOf({ status, peers }: Overview): [Member, ...Member[]] {
  const { id, name, version, role, agents, addresses } = status;
  const isStranger = (peer: Peer) => Number(peer.state === 'unpaired');
  return [
    withTotals({ id, name, version, role, agents, address: addresses[0], state: 'online', enabled: true, self: true }),
    ...peers.toSorted((a, b) => isStranger(a) - isStranger(b) || a.name.localeCompare(b.name)).map(withTotals),
  ];
}

export const stateOf = ({ state, enabled }: Member): string => (state === 'online' && !enabled ? 'disabled' : state);
