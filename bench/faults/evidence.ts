// What a fault run leaves for the checker. It is plain data, and borrows nothing from the product.

/** A prompt to the witness agent. */
export interface Order {
  token: string;
  chunks: number;
  /** Milliseconds after each chunk. */
  pause: number;
  /** Ask for a permission first. */
  ask?: boolean;
  /** Write the run's name to the file `result`. */
  write?: boolean;
}

export const chunkOf = (run: string, n: number): string => `${run}:${n};`;

/** One prompt that an agent really received, from the agents' own ledger. */
export interface Run {
  run: string;
  token: string;
  node: string;
  cwd: string;
  chunks: number;
  finished?: boolean;
}

/** One turn that a client asked for. Its token is in its prompt. */
export interface Request {
  token: string;
  id: string;
  kind: 'task' | 'fanout' | 'debate';
  caller: string;
  retries: number;
  /** Otherwise the node refused it. */
  accepted: boolean;
}

/** What one client saw of a task while the faults went on. */
export interface Watch {
  id: string;
  node: string;
  events: { seq: number; type: string; turn?: string; state?: string; text?: string }[];
}

/** What a node says of a task afterwards. */
export interface View {
  id: string;
  parent?: string;
  state: string;
  turns: number;
  text: string;
  error?: string;
  /** It has been placed more than once. */
  moved?: boolean;
}

/** A node once all is quiet. */
export interface Remains {
  name: string;
  tasks: View[];
  /** Running and queued turns, by agent, for every agent that the node knows. */
  load: Record<string, number>;
  /** Processes on its host besides itself. */
  processes: string[];
  /** Checkouts that it did not hand out again when given as many tasks as it has checkouts. */
  stuckCheckouts: string[];
  /** The lines of its log that report an unexpected error. */
  surprises: string[];
  descriptors: { before: number; after: number };
  /** Each peer's role and state, as it lists them and as they really are. */
  peers: { listed: Record<string, string>; real: Record<string, string> };
}

export interface Evidence {
  requests: Request[];
  runs: Run[];
  watches: Watch[];
  nodes: Remains[];
}
