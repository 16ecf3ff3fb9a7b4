import * as z from 'zod';
import { count, duration } from '../../base/figures.ts';
import { Addresses } from '../../mesh/addresses.ts';
import { AgentCard } from '../../mesh/card.ts';
import { News } from '../../mesh/greeting.ts';
import { NodeId } from '../../mesh/identity.ts';
import { Peer } from '../../mesh/nodes.ts';
import { Role } from '../../mesh/records.ts';
import { operation } from '../operation.ts';
import { Nothing } from './node.ts';

const YEAR_SECONDS = 365 * 24 * 3600;

export const MeshAgent = AgentCard.extend({
  target: z.string().describe('What to pass as a target: NODE/AGENT'),
  peer: z.string(),
  peerId: z.string(),
  online: z.boolean(),
  enabled: z.boolean(),
});
export type MeshAgent = z.infer<typeof MeshAgent>;

export const meshOperations = {
  invite: operation({
    summary: 'Make a token that lets another node join',
    access: 'owner',
    input: z.object({
      role: Role.default('member'),
      uses: z.int().min(1).max(1000).default(1),
      ttl: z.number().positive().max(YEAR_SECONDS).default(600).describe('Seconds'),
      addresses: Addresses.optional().describe("Tried before this node's own"),
    }),
    output: z.object({ token: z.string(), role: Role, uses: z.int(), expiresAt: z.number() }),
    run({ role, uses, ttl, addresses }, { node }) {
      const expiresAt = Date.now() + ttl * 1000;
      const token = node.mesh.pairing.invite(role, uses, expiresAt, addresses);
      node.audit.record('invited', `up to ${count(uses, role)}, for ${duration(ttl * 1000)}`);
      return { token, role, uses, expiresAt };
    },
  }),

  join: operation({
    summary: "Join the inviter's mesh, and return once work can flow",
    access: 'owner',
    input: z.object({ token: z.string().max(10_000), addresses: Addresses.optional() }),
    output: z.object({ inviter: z.string(), role: Role.optional(), peers: z.array(Peer) }),
    async run({ token, addresses }, { node: { mesh } }) {
      const inviter = mesh.nameOf(await mesh.pairing.join(token, addresses));
      return { inviter, role: mesh.membership.role, peers: mesh.peers() };
    },
  }),

  enrol: operation({
    summary: 'Join a mesh whose member has already admitted this node, as a deployment does',
    access: 'owner',
    input: News.extend({ sponsor: NodeId }),
    output: Nothing,
    run({ sponsor, ...news }, { node }) {
      node.mesh.pairing.enrol(sponsor, news);
      return {};
    },
  }),

  leave: operation({
    summary: 'Leave the mesh and take a new key. Stored tasks stay',
    access: 'owner',
    input: Nothing,
    output: Nothing,
    async run(_, { node }) {
      await node.mesh.pairing.leave();
      node.audit.record('left', 'the mesh');
      return {};
    },
  }),

  peers: operation({
    summary: 'The other nodes, paired or merely seen',
    access: 'owner',
    input: Nothing,
    output: z.object({ peers: z.array(Peer) }),
    run: (_, { node }) => ({ peers: node.mesh.peers() }),
  }),

  managePeer: operation({
    summary: 'Start or stop sending work to a peer, or remove it from the mesh for good',
    access: 'owner',
    input: z.object({ name: z.string(), action: z.enum(['enable', 'disable', 'remove']) }),
    output: z.object({ name: z.string(), id: z.string() }),
    run({ name, action }, { node: { mesh, audit } }) {
      const peer = mesh.find(name);
      if (action === 'remove') mesh.remove(name);
      else mesh.setEnabled(name, action === 'enable');
      if (action !== 'remove') audit.record(`${action}d`, peer.name);
      return { name: peer.name, id: peer.id };
    },
  }),

  agents: operation({
    summary: "The mesh's agents, with their load and health",
    access: 'owner',
    input: Nothing,
    output: z.object({ agents: z.array(MeshAgent) }),
    run: (_, { node }) => ({
      agents: node.mesh.nodes().flatMap(({ id: peerId, name: peer, agents, online, enabled }) => {
        return agents.map((agent) => ({ target: `${peer}/${agent.name}`, ...agent, peer, peerId, online, enabled }));
      }),
    }),
  }),
};
