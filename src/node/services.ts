import type { AgentRegistry } from '../agents/registry.ts';
import type { Stored } from '../base/database.ts';
import type { Home } from '../base/home.ts';
import type { Log } from '../base/log.ts';
import type { Deployments } from '../deploy/deployments.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Dispatcher } from '../pool/dispatcher.ts';
import type { TaskScans } from '../tasks/task-scans.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { Audit } from './audit.ts';
import type { PageFeed } from './http/page-feed.ts';
import type { SignIns } from './http/sign-ins.ts';
import type { LoadedConfig } from './load-config.ts';
import type { Metrics } from './metrics.ts';
import type { Reloader } from './reload.ts';

/** The parts of a running node that its operations and servers use. */
export interface Services {
  home: Home;
  config: LoadedConfig;
  log: Log;
  mesh: Mesh;
  agents: AgentRegistry;
  tasks: Tasks;
  pool: Dispatcher;
  audit: Audit;
  scans: TaskScans;
  metrics: Metrics;
  reloader: Reloader;
  draining: Stored<boolean>;
  deployments: Deployments;
  startedAt: number;
  httpUrl: string;
  signIns: SignIns;
  feed: PageFeed;
  /** Gives running turns that many seconds to finish, or all that they need, then stops the node. */
  stop(grace?: number | 'wait'): void;
}
