import { MeshError, messageOf } from '../base/errors.ts';
import { Containers } from './containers.ts';
import { quoted } from './plan.ts';
import { Prompter } from './prompter.ts';
import type { DeploymentView } from './request.ts';
import type { Supervisor } from './supervisor.ts';

const LOOK_MS = 5000;

/** Asks the host why a node is not online. Nobody is asked for a password. */
export async function diagnose(
  supervisor: Supervisor,
  view: DeploymentView,
  sshAgent?: string,
): Promise<DeploymentView> {
  const deployment = supervisor.parts.store.find(view.name);
  if (view.state !== 'offline' || !deployment) return view;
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
