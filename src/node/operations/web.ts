import * as z from 'zod';
import { Peer } from '../../mesh/nodes.ts';
import { findOnPeers } from '../../tasks/lookup.ts';
import { OpenRequest, TaskSummary } from '../../tasks/task.ts';
import { Directory } from '../carrying.ts';
import { LOAD_STEP_MS } from '../http/page-feed.ts';
import { operation } from '../operation.ts';
import { Nothing, Status, statusOf } from './node.ts';

/** Peers do not announce their own tasks, so a quiet node still answers this often, and the page then asks them. */
const QUIET_MS = 2000;

const Waiting = z.object({ request: OpenRequest, task: TaskSummary.omit({ requests: true }) });

export const webOperations = {
  signInLink: operation({
    summary: 'Make a link that signs one browser in to the web page',
    access: 'owner',
    input: z.object({ cwd: Directory.optional().describe('The directory that the page offers for new tasks') }),
    output: z.object({ url: z.string(), expiresAt: z.number() }),
    run({ cwd }, { node }) {
      const { code, expiresAt } = node.signIns.offer(cwd);
      return { url: `${node.httpUrl}/#/sign-in/${code}`, expiresAt };
    },
  }),

  signOut: operation({
    summary: 'Sign every browser out of the web page, and void unused links',
    access: 'owner',
    input: Nothing,
    output: z.object({ browsers: z.int() }),
    run: (_, { node }) => ({ browsers: node.signIns.endAll() }),
  }),

  overview: operation({
    summary: 'This node, its peers and their recent load, once they or a task have changed, or after two seconds',
    access: 'owner',
    input: z.object({
      after: z.int().optional().describe('The last `revision`. Without it, the answer comes at once'),
    }),
    output: z.object({
      revision: z.int(),
      status: Status,
      peers: z.array(Peer),
      pools: z.array(z.string()),
      load: z
        .record(z.string(), z.array(z.int().nullable()))
        .describe('By node id, oldest first: the most turns that ran at once in each step. Null where unknown'),
      loadStepMs: z.int(),
    }),
    run: async ({ after }, { node }) => ({
      revision: await node.feed.revision(after, QUIET_MS),
      status: statusOf(node),
      peers: node.mesh.peers(),
      pools: Object.keys(node.config.pools),
      load: node.feed.load(),
      loadStepMs: LOAD_STEP_MS,
    }),
  }),

  requests: operation({
    summary: 'Every request that waits for a person, here or on an online peer. Those of the oldest task come first',
    access: 'owner',
    input: Nothing,
    output: z.object({ requests: z.array(Waiting) }),
    async run(_, { node: { tasks } }) {
      const remote = await findOnPeers(tasks, { limit: 1000, open: true, states: ['waiting'], children: true });
      const all = [...tasks.open().map(({ task }) => task), ...remote].flatMap(({ requests, ...task }) =>
        requests.map((request) => ({ request, task })),
      );
      // A request shows in every copy of its task, and in the task's group, which says most about it.
      const once = new Map<string, z.infer<typeof Waiting>>();
      for (const waiting of all) {
        const { id, from } = waiting.request;
        if (!once.has(id) || (from && !once.get(id)?.request.from)) once.set(id, waiting);
      }
      return { requests: [...once.values()].sort((a, b) => a.task.createdAt - b.task.createdAt) };
    },
  }),
};
