import { messageOf } from '../../base/errors.ts';
import { ago, duration } from '../../base/figures.ts';
import { VERSION } from '../../base/version.ts';
import type { Mesh } from '../../mesh/mesh.ts';
import type { NodeView } from '../../mesh/nodes.ts';
import { askPeer } from '../ask-peers.ts';
import { Clock, type Finding, Findings, failed, ok, warning } from './check.ts';

const SKEW_WARNING_MS = 5000;
const SKEW_FAILURE_MS = 60_000;

function offline(mesh: Mesh, { id, name, enabled, seenAt }: NodeView): Finding {
  const { problem, address } = mesh.peers().find((peer) => peer.id === id) ?? {};
  const message = `Offline${seenAt ? `, last seen ${ago(seenAt)}` : ''}${problem ? `: ${problem}` : ''}`;
  const remedy = [
    `Run "acpmesh up" there, and let this machine reach ${address ?? 'its port'} through any firewall.`,
    `If it has moved, add its address to "peers". If it is gone for good: acpmesh peers remove ${name}`,
  ].join('\n');
  return (enabled ? failed : warning)('link', message, remedy);
}

function clockFinding(aheadMs: number, roundTripMs: number): Finding {
  // The peer read its clock at some point of the round trip, so only a difference beyond that is certain.
  const skew = Math.abs(aheadMs) - roundTripMs / 2;
  if (skew < SKEW_WARNING_MS) return ok('clock', `Within ${duration(Math.abs(aheadMs) + roundTripMs / 2)} of this one`);
  return (skew < SKEW_FAILURE_MS ? warning : failed)(
    'clock',
    `${duration(Math.abs(aheadMs))} ${aheadMs > 0 ? 'ahead of' : 'behind'} this machine's`,
    'Turn on network time on both machines (on Linux: timedatectl set-ntp true).',
  );
}

/** What this node can tell of a peer, and then what the peer finds on its own machine. */
export async function checkPeer(mesh: Mesh, peer: NodeView, signal: AbortSignal): Promise<Finding[]> {
  if (!peer.online && !(await mesh.reach(peer.id))) return [offline(mesh, peer)];
  const { version } = mesh.nodes().find(({ id }) => id === peer.id) ?? peer;
  const findings = [
    version === VERSION
      ? ok('version', `acpmesh ${VERSION}`)
      : warning('version', `It has acpmesh ${version}, and this node ${VERSION}`, 'Install the same acpmesh on both.'),
  ];
  try {
    const sent = Date.now();
    const { now } = await askPeer(mesh, peer, ['host/clock', {}, Clock]);
    const roundTrip = Date.now() - sent;
    findings.unshift(ok('link', `Answers in ${duration(roundTrip)}`));
    findings.push(clockFinding(now - sent - roundTrip / 2, roundTrip));
    if (mesh.membership.role !== 'member') return findings;
    // No limit but the link's: each agent has its own for starting.
    return [...findings, ...(await askPeer(mesh, peer, ['host/doctor', {}, Findings], signal)).findings];
  } catch (error) {
    const message = `It did not finish its checks: ${messageOf(error)}`;
    return [...findings, failed('link', message, `Run "acpmesh doctor" on ${peer.name}.`)];
  }
}
