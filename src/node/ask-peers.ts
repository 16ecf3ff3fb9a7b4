import type * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { validate } from '../base/validate.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { NodeView } from '../mesh/nodes.ts';

const ASK_MS = 10_000;

/** The peers that this node keeps a link to. Workers have none to each other. */
export const linkablePeers = (mesh: Mesh): NodeView[] =>
  mesh.nodes().filter(({ self, role }) => !self && (role === 'member' || mesh.membership.role === 'member'));

/** Calls an operation on a peer, and checks its answer. */
export async function askPeer<S extends z.ZodType>(
  mesh: Mesh,
  { id, name }: NodeView,
  [operation, input, output]: [string, unknown, S],
  signal = AbortSignal.timeout(ASK_MS),
): Promise<z.output<S>> {
  const link = mesh.link(id);
  if (!link) throw new MeshError('unavailable', `${name} is offline.`);
  return validate(output, await link.rpc.call(operation, input, signal), `answer from ${name}`);
}

/** Asks every peer at once. `missing` has those that are offline or gave no answer. */
export async function askPeers<S extends z.ZodType>(mesh: Mesh, question: [string, unknown, S]) {
  const answers: { peer: NodeView; answer: z.output<S> }[] = [];
  const missing: NodeView[] = [];
  await Promise.all(
    linkablePeers(mesh).map((peer) =>
      askPeer(mesh, peer, question).then(
        (answer) => answers.push({ peer, answer }),
        () => missing.push(peer),
      ),
    ),
  );
  return { answers, missing };
}
