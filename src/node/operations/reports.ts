import * as z from 'zod';
import { checkMayCall } from '../../tasks/targets.ts';
import { askPeers } from '../ask-peers.ts';
import { AuditEntry, AuditQuery, latest } from '../audit.ts';
import { operation } from '../operation.ts';
import { OwnUsage, storedUsage, UsageReport, usageReport } from '../usage.ts';

const Period = AuditQuery.pick({ since: true });
const Entries = z.object({ entries: z.array(AuditEntry).max(10_000) });
const mesh = z.boolean().default(false).describe('Ask the online peers too');

export const reportOperations = {
  usage: operation({
    summary: 'Tasks, time, tokens and cost, by node and agent',
    access: 'owner',
    input: Period.extend({ mesh }),
    output: UsageReport,
    run({ since, mesh: everywhere }, { node }) {
      if (everywhere) checkMayCall(node.mesh);
      return usageReport(node, since, everywhere);
    },
  }),

  audit: operation({
    summary: 'Who started, approved, invited and removed what, newest first',
    access: 'owner',
    input: AuditQuery.extend({ mesh }),
    output: Entries.extend({ missing: z.array(z.string()).describe('Peers that did not answer') }),
    async run({ mesh: everywhere, ...query }, { node }) {
      if (!everywhere) return { entries: await node.audit.list(query), missing: [] };
      checkMayCall(node.mesh);
      const [own, { answers, missing }] = await Promise.all([
        node.audit.list(query),
        askPeers(node.mesh, ['host/audit', query, Entries]),
      ]);
      return {
        entries: latest([...own, ...answers.flatMap(({ answer }) => answer.entries)], query.limit),
        missing: missing.map(({ name }) => name),
      };
    },
  }),
};

export const hostReportOperations = {
  'host/usage': operation({
    summary: 'What the tasks that ran here took, by agent',
    access: 'member',
    input: Period,
    output: OwnUsage,
    run: async ({ since }, { node }) => ({
      rows: (await storedUsage(node, since)).filter(({ peerId }) => peerId === node.mesh.id),
    }),
  }),

  'host/audit': operation({
    summary: "This node's audit trail",
    access: 'member',
    input: AuditQuery,
    output: Entries,
    run: async (query, { node }) => ({ entries: await node.audit.list(query) }),
  }),
};
