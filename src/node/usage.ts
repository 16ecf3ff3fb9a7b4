import * as z from 'zod';
import { Name } from '../tasks/task.ts';
import { askPeers } from './ask-peers.ts';
import type { Services } from './services.ts';

const Spent = z.object({
  tasks: z.int(),
  failed: z.int().describe('Tasks whose last turn failed or was interrupted'),
  ms: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  cost: z.array(z.object({ amount: z.number(), currency: Name })).describe('One sum for each currency'),
});
type Spent = z.infer<typeof Spent>;

const Row = z.object({ peer: Name, peerId: Name, agent: Name, ...Spent.shape });
type Row = z.infer<typeof Row>;

export const OwnUsage = z.object({ rows: z.array(Row).max(10_000) });

export const UsageReport = z.object({
  rows: z.array(Row),
  total: Spent,
  missing: z.array(z.string()).describe('Peers that did not answer. Their rows have only the tasks known here'),
});
export type UsageReport = z.infer<typeof UsageReport>;

const nothing = (): Spent => ({ tasks: 0, failed: 0, ms: 0, inputTokens: 0, outputTokens: 0, cost: [] });

/** The figures come from agents and peers, and must not overflow a sum. */
const plus = (a: number, b: number) => Math.min(a + Math.max(0, b), Number.MAX_SAFE_INTEGER);

function addTo(sum: Spent, more: Spent): Spent {
  for (const key of ['tasks', 'failed', 'ms', 'inputTokens', 'outputTokens'] as const)
    sum[key] = plus(sum[key], more[key]);
  for (const { amount, currency } of more.cost) {
    const same = sum.cost.find((cost) => cost.currency === currency);
    if (same) same.amount = plus(same.amount, amount);
    else sum.cost.push({ amount, currency });
  }
  return sum;
}

/** What the tasks that are stored here took, by node and agent. */
export async function storedUsage({ tasks, scans, mesh }: Services, since: number): Promise<Row[]> {
  tasks.journal.flush();
  const nameOf = (id: string) => (id === mesh.id || mesh.isPeer(id) ? mesh.nameOf(id) : undefined);
  const rows = new Map<string, Row>();
  await scans.eachSpending(since, ({ peerId: id, peer, agent, state, usage }) => {
    const peerId = mesh.isSelf(id) ? mesh.id : id;
    const key = `${peerId}/${agent}`;
    const row = rows.get(key) ?? { peer: nameOf(peerId) ?? peer, peerId, agent, ...nothing() };
    rows.set(key, row);
    const { ms = 0, inputTokens = 0, outputTokens = 0, cost } = usage ?? {};
    const failed = Number(state === 'failed' || state === 'interrupted');
    addTo(row, { tasks: 1, failed, ms, inputTokens, outputTokens, cost: cost ? [cost] : [] });
  });
  return [...rows.values()];
}

/** With `everywhere`, each peer's own figures replace those of the copies here. */
export async function usageReport(node: Services, since: number, everywhere: boolean): Promise<UsageReport> {
  const [stored, { answers, missing }] = await Promise.all([
    storedUsage(node, since),
    everywhere ? askPeers(node.mesh, ['host/usage', { since }, OwnUsage]) : { answers: [], missing: [] },
  ]);
  const rows = [
    ...stored.filter(({ peerId }) => !answers.some(({ peer }) => peer.id === peerId)),
    ...answers.flatMap(({ peer, answer }) => answer.rows.map((row) => ({ ...row, peer: peer.name, peerId: peer.id }))),
  ].sort((a, b) => b.ms - a.ms);
  return { rows, total: rows.reduce(addTo, nothing()), missing: missing.map(({ name }) => name) };
}
