import type { AgentCard } from '../mesh/card.ts';
import type { NodeView } from '../mesh/nodes.ts';
import type { Route } from './route.ts';

export interface Candidate {
  /** Names one agent of one node, whatever the node is called. */
  key: string;
  node: NodeView;
  agent: AgentCard;
  /** Running and queued tasks, this node's own dispatches included. */
  tasks: number;
  free: boolean;
}

export interface Exclusion {
  reason: string;
  /** It may pass by itself, so a task that is already waiting keeps waiting. */
  passing?: boolean;
}

export const keyOf = (peerId: string | undefined, agent: string | undefined): string => `${peerId}/${agent}`;

export const targetOf = ({ node, agent }: Pick<Candidate, 'node' | 'agent'>): string => `${node.name}/${agent.name}`;

/** A peer whose agents are not known yet. */
export const isUnseen = ({ enabled, version }: NodeView): boolean => enabled && version === undefined;

const same = (a: string, b: string) => a.length === b.length && a.toLowerCase() === b.toLowerCase();

export function isNamedBy({ node, agent }: Pick<Candidate, 'node' | 'agent'>, target: string): boolean {
  const [nodeName = '', agentName] = target.split('/');
  return (
    (same(nodeName, node.name) || nodeName === node.id) && (agentName === undefined || same(agentName, agent.name))
  );
}

/** Why an agent cannot take work that is not pinned to it, if it cannot. */
export function unfitness({ node, agent }: Pick<Candidate, 'node' | 'agent'>): Exclusion | undefined {
  if (!node.enabled) return { reason: 'disabled' };
  if (!node.online) return { reason: 'offline', passing: true };
  if (node.draining) return { reason: 'draining', passing: true };
  if (agent.ready) return undefined;
  if (agent.health === 'healthy') return { reason: 'stopping', passing: true };
  // With a turn running, this is its trial, whose result is about to be known.
  return { reason: `${agent.health}: ${agent.problem}`, passing: agent.health === 'rate-limited' || agent.running > 0 };
}

/** The one filter in front of every policy. */
export function exclusionOf(candidate: Candidate, { targets, tags, agent: name, needs }: Route): Exclusion | undefined {
  const { agent } = candidate;
  if (targets && !targets.some((target) => isNamedBy(candidate, target))) return { reason: 'not in the pool' };
  if (name !== undefined && !same(name, agent.name)) return { reason: `not named ${name}` };
  const lacking = tags?.find((tag) => !agent.tags.some((own) => same(own, tag)));
  if (lacking !== undefined) return { reason: `lacks the tag ${lacking}` };
  const refused = needs?.find((kind) => agent.accepts?.includes(kind) === false);
  return refused === undefined ? unfitness(candidate) : { reason: `takes no ${refused} content` };
}
