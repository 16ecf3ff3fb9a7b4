import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { VERSION } from '../base/version.ts';
import { ENDED_STATES, OPEN_STATES, type Usage } from '../tasks/task.ts';
import { linkablePeers } from './ask-peers.ts';
import type { Services } from './services.ts';

const BUCKETS = [0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 1800];

export type Instruments = ReturnType<typeof createInstruments>;

export function createInstruments() {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: name.startsWith('process_') ? name : `acpmesh_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const histogram = (...about: Parameters<typeof named>) => new Histogram({ ...named(...about), buckets: BUCKETS });
  const gauges: Gauge[] = [];
  const gauge = (...about: Parameters<typeof named>) => {
    const made = new Gauge(named(...about));
    gauges.push(made);
    return made;
  };

  const tasks = new Counter(
    named('tasks_total', 'Tasks that ended on this node. A follow-up counts again', 'agent', 'state'),
  );
  const tokens = new Counter(named('tokens_total', 'Tokens that agents here reported', 'agent', 'direction'));
  const cost = new Counter(named('cost_total', 'Cost that agents here reported', 'agent', 'currency'));
  const open = gauge('tasks_open', 'Tasks that this node runs or follows, and that have not ended', 'state');
  const slots = gauge('slots', 'Turns that an agent may run at once', 'agent');
  const used = gauge('slots_used', 'Slots that are taken', 'agent');
  const queued = gauge('queue_length', 'Tasks that wait for a slot', 'agent');
  const healthy = gauge('agent_healthy', '0 while an agent is failing, logged out or rate-limited', 'agent');
  const link = gauge('link_up', '1 while the link to a peer is up', 'peer', 'peer_id');
  const draining = gauge('draining', '1 while this node takes no pool work');
  const info = gauge('build_info', 'Always 1', 'version');
  const memory = gauge('process_resident_memory_bytes', 'Resident memory of the node, without its agents');
  const started = gauge('process_start_time_seconds', 'When the node started, in Unix time');

  function read(node: Services): void {
    for (const one of gauges) one.reset();
    for (const { name: agent, ...card } of node.agents.cards()) {
      // A series that first appears at 1 has no increase for a query to find.
      for (const state of ENDED_STATES) tasks.inc({ agent, state }, 0);
      slots.set({ agent }, card.slots);
      used.set({ agent }, card.running);
      queued.set({ agent }, card.queued);
      healthy.set({ agent }, Number(card.health === 'healthy'));
    }
    for (const state of OPEN_STATES) open.set({ state }, 0);
    for (const { task } of node.tasks.open()) open.inc({ state: task.state });
    for (const { name, id, online } of linkablePeers(node.mesh)) link.set({ peer: name, peer_id: id }, Number(online));
    draining.set(Number(node.draining.value));
    info.set({ version: VERSION }, 1);
    memory.set(process.memoryUsage.rss());
    started.set(Math.round(node.startedAt / 1000));
  }

  // An agent's figures are its own word, and a counter throws on one that is negative.
  const add = (counter: Counter, labels: Record<string, string>, amount = 0) =>
    amount > 0 && Number.isFinite(amount) && counter.inc(labels, amount);

  return {
    queueWait: histogram('queue_wait_seconds', 'From when a turn reached this node until it had a slot', 'agent'),
    poolWait: histogram('pool_wait_seconds', 'From when a pool task was started here until an agent began it'),
    firstText: histogram('first_text_seconds', "From when a turn had a slot until the agent's first text", 'agent'),
    ended(agent: string, state: string, usage: Usage | undefined): void {
      tasks.inc({ agent, state });
      add(tokens, { agent, direction: 'input' }, usage?.inputTokens);
      add(tokens, { agent, direction: 'output' }, usage?.outputTokens);
      if (usage?.cost) add(cost, { agent, currency: usage.cost.currency }, usage.cost.amount);
    },
    async scrape(node: Services) {
      read(node);
      return { type: registry.contentType, text: await registry.metrics() };
    },
  };
}
