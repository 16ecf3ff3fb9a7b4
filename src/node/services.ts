import type { AgentRegistry } from '../agents/registry.ts';
import type { Home } from '../base/home.ts';
import type { Log } from '../base/log.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Dispatcher } from '../pool/dispatcher.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { PageFeed } from './http/page-feed.ts';
import type { SignIns } from './http/sign-ins.ts';
import type { LoadedConfig } from './load-config.ts';

/** The parts of a running node that its operations and servers use. */
export interface Services {
  home: Home;
  config: LoadedConfig;
  log: Log;
  mesh: Mesh;
  agents: AgentRegistry;
  tasks: Tasks;
  pool: Dispatcher;
  startedAt: number;
  httpUrl: string;
  signIns: SignIns;
  feed: PageFeed;
  /** Gives running turns that many seconds to finish, or all that they need, then stops the node. */
  stop(grace?: number | 'wait'): void;
}
