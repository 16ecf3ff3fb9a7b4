import * as z from 'zod';
import { withTail } from '../agents/agent-error.ts';
import { ignore } from '../base/async.ts';
import { redactor } from '../base/environment.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { MAX_SECONDS } from '../base/limits.ts';
import { validate } from '../base/validate.ts';
import { NodeId } from '../mesh/identity.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Containers } from './containers.ts';
import { type Inside, lastWords, withNodeIn } from './inside.ts';
import { agentsOf, quoted, type Spec } from './plan.ts';
import type { Prompter } from './prompter.ts';
import { publishedAddresses, type Reach } from './reach.ts';
import { AgentChecks } from './request.ts';
import type { Deployment, DeploymentStore, Revision } from './store.ts';

const START_SECONDS = 60;

/** All that work on one deployment needs. */
export interface Site {
  mesh: Mesh;
  store: DeploymentStore;
  reach: Reach;
  containers: Containers;
  prompter: Prompter;
  /** Stops the waits. Calls that change something are always left to finish, so that they can be undone. */
  signal: AbortSignal;
  step(text: string): void;
  /** As it is stored. */
  deployment: Deployment;
}

export function update(site: Site, changes: Partial<Deployment>): void {
  site.deployment = site.store.save({ ...site.deployment, ...changes });
}

const Status = z.object({ id: NodeId, role: z.string(), peers: z.object({ online: z.int(), offline: z.int() }) });

export function loginNotes(name: string, spec: Spec, agents: { name: string; health: string }[]): string[] {
  if (agents.length === 0 && !spec.config.relay) return [`${name} has no agents. Add some with --agent or --config.`];
  return agents
    .filter(({ health }) => health === 'logged-out')
    .map(({ name: agent }) => {
      const remedy = agentsOf(spec)[agent]?.preset
        ? `Run: acpmesh deployments login ${quoted(name)} ${quoted(agent)}`
        : `Give it its key with: acpmesh deployments upgrade ${quoted(name)} --env NAME`;
      return `${name}/${agent} needs a login. ${remedy}`;
    });
}

/** Makes the container's node a worker of this mesh, with the key that it made for itself. */
async function pair(site: Site, call: Inside): Promise<string> {
  const { mesh, deployment, reach, prompter } = site;
  const ask = async () => validate(Status, await call('status', {}), "status of the container's node");
  let { id, role, peers } = await ask();
  const known = id === deployment.nodeId && mesh.isPeer(id);
  if (!known && (role !== 'member' || peers.online + peers.offline > 0 || mesh.membership.roster.removed.has(id))) {
    // A volume that was kept holds a key that was removed.
    await call('leave', {});
    ({ id } = await ask());
  }
  if (!known) {
    // Undoing this deployment removes the node, so it must not be able to name another.
    if (mesh.isSelf(id) || mesh.isPeer(id))
      throw new MeshError('conflict', `${deployment.name} claims the key of another node.`);
    if (deployment.nodeId && mesh.isPeer(deployment.nodeId)) mesh.remove(deployment.nodeId);
    reach.route(deployment, undefined, prompter);
    update(site, { nodeId: id });
  }
  await call('enrol', { sponsor: mesh.id, ...mesh.pairing.sponsor(id, deployment.name, 'worker') });
  return id;
}

/** Sees a started container through to a paired node, whose link is up and whose agents start. */
export async function bringUp(
  site: Site,
  container: string,
  draft: Omit<Revision, 'addresses' | 'tunnel'>,
  secrets: string[],
): Promise<{ revision: Revision; notes: string[] }> {
  const { containers, reach, signal, step } = site;
  const { engine } = containers;
  const { name } = site.deployment;
  step('waiting for the node');
  try {
    return await withNodeIn(engine, container, { seconds: START_SECONDS, signal }, async (call) => {
      const id = await pair(site, call);
      // The node bounds this by its agents' own time limits.
      const checking = call('checkAgents', {}, MAX_SECONDS * 1000);
      checking.catch(ignore);

      step('linking');
      const addresses = publishedAddresses(engine.host, draft);
      site.mesh.record(id, addresses);
      const tunnel = engine.host.address !== undefined && !(await reach.answers(id, addresses));
      const revision = { ...draft, addresses, tunnel };
      reach.route(site.deployment, revision, site.prompter);
      await reach.linked(id, name, signal);

      step('starting the agents');
      const { agents } = validate(AgentChecks, await checking, "answer from the container's node");
      const broken = agents.find(({ health }) => health === 'failing');
      if (broken) throw new MeshError('unhealthy', broken.problem ?? `${name}/${broken.name} does not start.`);
      return { revision, notes: loginNotes(name, draft.spec, agents) };
    });
  } catch (error) {
    engine.host.closed.throwIfAborted();
    if (!['disconnected', 'engine', 'timeout'].includes(String(codeOf(error)))) throw error;
    const said = await lastWords(engine, container).catch(messageOf);
    const why = codeOf(error) === 'timeout' ? 'does not answer' : 'did not start';
    throw new MeshError('unhealthy', withTail(`The node of ${name} ${why}.`, redactor({}, secrets)(said)), {
      cause: error,
    });
  }
}
