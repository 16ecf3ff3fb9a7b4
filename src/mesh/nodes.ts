import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { Card } from './card.ts';
import { Role } from './records.ts';

const Described = Card.partial({ version: true }).extend({
  id: z.string(),
  role: Role.optional(),
  enabled: z.boolean(),
  seenAt: z.number().optional(),
});

/** A node that belongs to the mesh, this one included. */
export type NodeView = z.infer<typeof Described> & { self: boolean; online: boolean };

export const Peer = Described.extend({
  state: z.enum(['online', 'offline', 'unpaired']),
  address: z.string().optional(),
  via: z
    .enum(['relay', 'tunnel'])
    .optional()
    .describe('Set when the link is not direct, or when only a tunnel leads to it'),
  problem: z.string().optional().describe('Why the last attempt to reach it failed'),
});
export type Peer = z.infer<typeof Peer>;

/** Every id starts with the same eight characters. */
const SHORTEST_ID_PREFIX = 12;

/** A node by its name, in any letter case, or by its id. A node chooses its own name, so an id wins. */
export function findNode(name: string, nodes: NodeView[], strangers: { name: string }[]): NodeView {
  const isNamed = (node: { name: string }) => node.name.toLowerCase() === name.toLowerCase();
  const byId = name.length >= SHORTEST_ID_PREFIX ? nodes.filter(({ id }) => id.startsWith(name)) : [];
  const [node, ...others] = byId.length > 0 ? byId : nodes.filter(isNamed);
  if (node && others.length === 0) return node;
  if (node) {
    const ids = [node, ...others].map(({ id }) => id).join(', ');
    throw new MeshError('ambiguous', `More than one node is named "${name}". Use an id in its place: ${ids}`);
  }
  if (strangers.some(isNamed)) {
    throw new MeshError(
      'not_found',
      `${name} is not paired. Run "acpmesh invite" here, then "acpmesh join TOKEN" there.`,
    );
  }
  const host = nodes.find(({ agents }) => agents.some(isNamed));
  const hint = host
    ? ` Did you mean "${host.name}/${name}"?`
    : suggest(
        name,
        nodes.map((known) => known.name),
      );
  throw new MeshError('not_found', `There is no node "${name}".${hint} List them with: acpmesh peers`);
}
