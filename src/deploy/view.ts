import type { Mesh } from '../mesh/mesh.ts';
import type { Peer } from '../mesh/nodes.ts';
import { containerName } from './plan.ts';
import type { DeploymentView } from './request.ts';
import type { Deployment } from './store.ts';

function viewOf({ name, access, nodeId, live, dirty }: Deployment, peer: Peer | undefined, busy: boolean) {
  const settled = peer?.state === 'online' ? 'online' : 'offline';
  const unfinished = `It will be tidied once ${access.target} answers.`;
  return {
    name,
    host: access.target,
    state: busy ? 'changing' : dirty ? 'unfinished' : settled,
    id: nodeId,
    container: containerName(name),
    image: live?.image,
    version: peer?.version,
    address: live?.addresses[0],
    via: peer?.via,
    agents: peer?.agents ?? [],
    env: live?.spec.env ?? [],
    problem: busy ? undefined : dirty ? unfinished : peer?.problem,
  } satisfies DeploymentView;
}

/** What this node knows of its deployments without asking their hosts. */
export function viewsOf(all: Deployment[], mesh: Mesh, isBusy: (name: string) => boolean): DeploymentView[] {
  const peers = new Map(mesh.peers().map((peer) => [peer.id, peer]));
  const shown = all.filter(({ live, dirty }) => live || dirty);
  return shown.map((one) => viewOf(one, peers.get(one.nodeId ?? ''), isBusy(one.name)));
}
