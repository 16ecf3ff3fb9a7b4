import * as z from 'zod';
import { shortId } from '../../base/ids.ts';
import { MAX_SECONDS } from '../../base/limits.ts';
import { VERSION } from '../../base/version.ts';
import { AgentCard } from '../../mesh/card.ts';
import { Role } from '../../mesh/records.ts';
import { operation } from '../operation.ts';
import { Reloaded } from '../reload.ts';
import type { Services } from '../services.ts';

export const Nothing = z.object({});

export const Status = z.object({
  name: z.string(),
  id: z.string(),
  pid: z.int(),
  version: z.string(),
  role: Role.or(z.literal('removed')),
  home: z.string(),
  startedAt: z.number(),
  addresses: z.array(z.string()),
  http: z.object({ url: z.string() }),
  agents: z.array(AgentCard),
  peers: z.object({ online: z.int(), offline: z.int(), unpaired: z.int() }),
  openTasks: z.int(),
  draining: z.boolean(),
  hints: z.array(z.string()).describe('What needs attention, each with what to do'),
});
export type Status = z.infer<typeof Status>;

export function statusOf(node: Services): Status {
  const { home, config, mesh, agents, tasks, draining, startedAt, httpUrl } = node;
  const peers = mesh.peers();
  const count = (state: string) => peers.filter((peer) => peer.state === state).length;
  const { role = 'removed' } = mesh.membership;
  const open = tasks.open();
  const waiting = open
    .filter(({ task }) => task.state === 'waiting' && !task.parent)
    .map(({ task }) => shortId(task.id));
  const hints = [
    waiting.length > 0 &&
      `Waiting for approval: ${waiting.slice(0, 10).join(', ')}. See with: acpmesh show ${waiting[0]}`,
    ...agents.cards().map(({ problem }) => problem),
    ...agents.hints,
    role === 'removed' && 'This node was removed from its mesh. Join again with a new invite, or run: acpmesh leave',
    draining.value && 'This node is draining, so pools pass it over. To end that: acpmesh drain --off',
    node.reloader.hint,
    mesh.network.discovery?.problem,
    tasks.journal.failure?.message,
  ];
  return {
    name: config.name,
    id: mesh.id,
    pid: process.pid,
    version: VERSION,
    role,
    home: home.dir,
    startedAt,
    addresses: mesh.network.addresses,
    http: { url: httpUrl },
    agents: agents.cards(),
    peers: { online: count('online'), offline: count('offline'), unpaired: count('unpaired') },
    openTasks: open.length,
    draining: draining.value,
    hints: hints.filter((hint) => typeof hint === 'string'),
  };
}

export const nodeOperations = {
  status: operation({
    summary: "This node's state",
    access: 'owner',
    input: Nothing,
    output: Status,
    run: (_, { node }) => statusOf(node),
  }),

  reload: operation({
    summary: 'Apply config.yaml now. A bad one is refused, and the node keeps the one that it has',
    access: 'owner',
    input: Nothing,
    output: Reloaded,
    run: (_, { node }) => node.reloader.reload(),
  }),

  drain: operation({
    summary: 'Take this node out of pools, or put it back. Its tasks go on',
    access: 'owner',
    input: z.object({ draining: z.boolean().optional().describe('Default: leave it as it is') }),
    output: z.object({ draining: z.boolean(), tasks: z.int().describe('Tasks that run or are queued here') }),
    run({ draining }, { node }) {
      if (draining !== undefined && draining !== node.draining.value) {
        node.draining.set(draining);
        node.mesh.publish();
        node.audit.record(draining ? 'drained' : 'undrained', node.config.name);
      }
      const here = node.tasks.open().filter(({ task }) => node.mesh.isSelf(task.peerId));
      return { draining: node.draining.value, tasks: here.length };
    },
  }),

  stop: operation({
    summary: 'Stop this node, once running turns have had their grace',
    access: 'owner',
    input: z.object({
      grace: z
        .number()
        .min(0)
        .max(MAX_SECONDS)
        .or(z.literal('wait'))
        .optional()
        .describe('Seconds. Default: `stopGrace`'),
    }),
    output: z.object({ pid: z.int(), running: z.int(), waiting: z.int() }),
    run({ grace }, { node }) {
      node.stop(grace);
      return {
        pid: process.pid,
        running: node.tasks.local.count('running'),
        waiting: node.tasks.local.count('waiting'),
      };
    },
  }),
};
