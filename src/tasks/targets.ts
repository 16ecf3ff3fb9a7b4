import { MeshError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import type { AgentCard } from '../mesh/card.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { NodeView } from '../mesh/nodes.ts';
import type { Placement } from './task.ts';

export interface Target {
  node: NodeView;
  /** Unknown for a peer that has never been online. */
  agent?: AgentCard;
}

export const placementOf = ({ node, agent }: Target): Placement => ({
  peerId: node.id,
  peer: node.name,
  agent: agent?.name,
});

/** `NODE` or `NODE/AGENT`, whatever state it is in. */
export function findTarget(mesh: Mesh, target: string, nodes = mesh.nodes()): Target {
  const [nodeName = '', ...rest] = target.split('/');
  const node = mesh.find(nodeName, nodes);
  const agentName = rest.join('/');
  const agent = node.agents.find(({ name }) => agentName === '' || name.toLowerCase() === agentName.toLowerCase());
  if (agent || !node.online) return { node, agent };
  const names = node.agents.map(({ name }) => name);
  if (names.length === 0)
    throw new MeshError('not_found', `${node.name} has no agents. Run "acpmesh status" there to see how to add one.`);
  throw new MeshError(
    'not_found',
    `${node.name} has no agent "${agentName}".${suggest(agentName, names)} It has: ${names.join(', ')}`,
  );
}

/** Why no work can be sent to a node just now, if none can. */
export function obstacle({ name, enabled, online }: NodeView): string | undefined {
  if (!enabled) return `${name} is disabled. Enable it with: acpmesh peers enable ${name}`;
  return online ? undefined : `${name} is offline. Check it with: acpmesh peers`;
}

export function checkMayCall(mesh: Mesh): void {
  if (mesh.membership.role !== 'worker') return;
  throw new MeshError('forbidden', 'This node is a worker: it takes work, but cannot start any on another node.');
}

/** A target that work can be sent to now. */
export async function reachTarget(mesh: Mesh, name: string): Promise<Target> {
  let target = findTarget(mesh, name);
  if (!target.node.online && target.node.enabled && (await mesh.reach(target.node.id))) target = findTarget(mesh, name);
  if (!target.node.self) checkMayCall(mesh);
  const why = obstacle(target.node);
  if (why) throw new MeshError('unavailable', why);
  return target;
}
