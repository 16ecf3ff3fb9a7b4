import { isNamedBy } from '../../pool/eligibility.ts';
import { linkablePeers } from '../ask-peers.ts';
import type { Services } from '../services.ts';
import { checkAgents } from './agents.ts';
import { type Diagnosis, diagnosisOf, type Finding, failed, warning } from './check.ts';
import { checkConfig, checkMachine } from './machine.ts';
import { checkMulticast, checkPorts } from './network.ts';
import { checkPeer } from './peers.ts';

function checkRunningConfig({ home, config, mesh, reloader: { refusal, needRestart } }: Services): Finding[] {
  const { config: valid, findings } = checkConfig(home);
  const agents = mesh.nodes().flatMap((node) => node.agents.map((agent) => ({ node, agent })));
  const strays = Object.entries(config.pools).flatMap(([pool, { targets = [] }]) =>
    targets
      .filter((target) => !agents.some((agent) => isNamedBy(agent, target)))
      .map((target) =>
        warning('config', `The pool "${pool}" names ${target}, which is not in the mesh`, 'See: acpmesh agents'),
      ),
  );
  if (valid && refusal) return [failed('config', refusal, 'Correct it, or try again with: acpmesh reload'), ...strays];
  const waiting = needRestart.map((key) =>
    warning('config', `The change to "${key}" is not in use`, 'Restart the node.'),
  );
  return [...findings, ...waiting, ...strays];
}

function checkState({ mesh, tasks, draining }: Services): Finding[] {
  const { failure } = tasks.journal;
  return [
    failure && failed('disk', failure.message, 'Free some space. The node then carries on by itself.'),
    !mesh.membership.role &&
      failed('node', 'It was removed from its mesh', 'Join again with a new invite, or run: acpmesh leave'),
    draining.value && warning('node', 'It is draining, so pools pass it over', 'To end that: acpmesh drain --off'),
  ].flatMap((finding) => finding || []);
}

/** Everything that a node can tell of its own machine. */
export async function checkNode(node: Services, signal: AbortSignal): Promise<Finding[]> {
  const findings = await Promise.all([
    checkState(node),
    checkRunningConfig(node),
    checkMachine(node.home, node.config),
    checkPorts(node),
    checkMulticast(node),
    checkAgents(node, signal),
  ]);
  return findings.flat();
}

export async function diagnose(node: Services, localOnly: boolean, signal: AbortSignal): Promise<Diagnosis> {
  const { mesh, config } = node;
  const on = async ({ name, id }: { name: string; id: string }, findings: Promise<Finding[]>) =>
    (await findings).map((finding) => ({ node: name, nodeId: id, ...finding }));
  const checks = await Promise.all([
    on({ name: config.name, id: mesh.id }, checkNode(node, signal)),
    ...(localOnly ? [] : linkablePeers(mesh)).map((peer) => on(peer, checkPeer(mesh, peer, signal))),
  ]);
  return diagnosisOf(checks.flat());
}
