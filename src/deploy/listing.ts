import { MeshError, messageOf } from '../base/errors.ts';
import type { Peer } from '../mesh/nodes.ts';
import { Containers } from './containers.ts';
import { containerName, quoted } from './plan.ts';
import { Prompter } from './prompter.ts';
import type { DeploymentView } from './request.ts';
import type { Deployment } from './store.ts';
import type { Supervisor } from './supervisor.ts';

const LOOK_MS = 5000;

function viewOf({ name, access, nodeId, live, dirty }: Deployment, peer: Peer | undefined): DeploymentView {
  return {
    name,
    host: access.target,
    state: dirty ? 'unfinished' : peer?.state === 'online' ? 'online' : 'offline',
    id: nodeId,
    container: containerName(name),
    image: live?.image,
    version: peer?.version,
    address: live?.addresses[0],
    via: peer?.via,
    agents: peer?.agents ?? [],
    env: live?.spec.env ?? [],
    problem: dirty ? `It will be tidied once ${access.target} answers.` : peer?.problem,
  };
}

/** Asks the host why a node is not online. Nobody is asked for a password. */
async function explain(supervisor: Supervisor, deployment: Deployment, view: DeploymentView, sshAgent?: string) {
  if (supervisor.isBusy(view.name)) return { ...view, state: 'changing' as const, problem: undefined };
  if (view.state !== 'offline') return view;
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new MeshError('timeout', `${view.host} does not answer.`)), LOOK_MS);
  const access = { ...deployment.access, sshAgent: sshAgent ?? deployment.access.sshAgent };
  const run = (verb: string) => `Run: acpmesh deployments ${verb} ${quoted(view.name)}`;
  const look = async (): Promise<Partial<DeploymentView>> => {
    const { current } = await supervisor.connections.withEngine(
      access,
      { prompter: new Prompter(), signal: late.signal },
      (engine) =>
        engine.call('list its containers', new Containers(engine, deployment).survey(deployment.live?.id), LOOK_MS),
    );
    if (!current) return { state: 'missing', problem: `Its container is gone. ${run('upgrade')}` };
    if (current.State !== 'running') return { state: 'stopped', problem: `${current.Status}. ${run('connect')}` };
    return {
      problem: `Its container runs, but has no link${view.problem ? ` (${view.problem})` : ''}. ${run('connect')}`,
    };
  };
  const found = await look().catch((error: unknown) => ({ state: 'unreachable' as const, problem: messageOf(error) }));
  clearTimeout(timer);
  return { ...view, ...found };
}

export function list(supervisor: Supervisor, sshAgent?: string): Promise<DeploymentView[]> {
  const { store, mesh } = supervisor.parts;
  const peers = new Map(mesh.peers().map((peer) => [peer.id, peer]));
  const shown = store.all.filter(({ live, dirty }) => live || dirty);
  return Promise.all(shown.map((one) => explain(supervisor, one, viewOf(one, peers.get(one.nodeId ?? '')), sshAgent)));
}
