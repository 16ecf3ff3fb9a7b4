import type { Candidate } from '../../src/pool/eligibility.ts';

interface Shape extends Partial<Candidate['agent']> {
  tasks?: number;
  node?: Partial<Candidate['node']>;
}

/** An agent as the pool sees it, on a node of the same name. */
export function candidate(name: string, { tasks = 0, node, ...card }: Shape = {}): Candidate {
  const agent = {
    name: 'a',
    tags: [],
    slots: 1,
    running: tasks,
    queued: 0,
    health: 'healthy',
    ready: true,
    successRate: 1,
    ...card,
  };
  return {
    key: name,
    node: { id: name, name, agents: [agent], self: false, online: true, enabled: true, ...node },
    agent,
    tasks,
    free: tasks < agent.slots,
  };
}
