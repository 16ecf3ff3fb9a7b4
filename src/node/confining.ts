import { MeshError } from '../base/errors.ts';
import { lesser, type PermissionPolicy } from '../base/policy.ts';
import { isNamedBy, targetOf } from '../pool/eligibility.ts';
import { findTarget } from '../tasks/targets.ts';
import type { Turn } from '../tasks/task.ts';
import type { Context } from './operation.ts';
import type { Services } from './services.ts';

/** The agents that the agent of a task here may delegate to, each as NODE/AGENT. */
export function delegatesOf({ tasks, mesh }: Services, parent: string): string[] {
  if (mesh.membership.role === 'worker')
    throw new MeshError('forbidden', 'This node is a worker: it takes work, but its agents cannot delegate.');
  const { delegates } = tasks.family.turnOf(parent).agent.config;
  const all = mesh.nodes().flatMap((node) => node.agents.map((agent) => ({ node, agent })));
  const allowed = [...new Set(delegates.flatMap((target) => all.filter((one) => isNamedBy(one, target))))];
  if (allowed.length > 0) return allowed.map(targetOf);
  throw new MeshError('forbidden', 'No agent in the mesh is among this agent\'s "delegates" in config.yaml.');
}

export function checkDelegates({ mesh }: Services, allowed: string[], targets: string[]): void {
  for (const target of targets) {
    const { node, agent } = findTarget(mesh, target);
    if (!agent || !allowed.includes(targetOf({ node, agent })))
      throw new MeshError('forbidden', `This agent may not delegate to ${target}, only to: ${allowed.join(', ')}`);
  }
}

export const policyOf = ({ config }: Services, turn: Turn): PermissionPolicy =>
  lesser(config.permissions, turn.permissions);

/** The terms of work that a hosted agent starts: never more than its own turn has. */
export function inherit(
  { parent, permissions = 'approve-all' }: { parent: string; permissions?: PermissionPolicy },
  count: number,
  { node }: Context,
): Pick<Turn, 'permissions' | 'ask' | 'depth' | 'traceparent'> {
  const { turn } = node.tasks.family.admit(parent, count);
  const { ask, depth = 0, traceparent } = turn;
  return { permissions: lesser(policyOf(node, turn), permissions), ask, depth: depth + 1, traceparent };
}
