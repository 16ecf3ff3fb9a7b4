import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { findModelServers } from '../agents/model-servers.ts';
import { AgentRegistry } from '../agents/registry.ts';
import { stopLeftovers } from '../base/child.ts';
import { openDatabase, Stored } from '../base/database.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import { VERSION } from '../base/version.ts';
import { debateDriver } from '../debate/debate.ts';
import { Deployments } from '../deploy/deployments.ts';
import { Mesh } from '../mesh/mesh.ts';
import { Dispatcher } from '../pool/dispatcher.ts';
import { fanout } from '../pool/fanout.ts';
import { Courier } from '../tasks/courier.ts';
import { Directories } from '../tasks/directories.ts';
import { Journal } from '../tasks/journal.ts';
import { prune } from '../tasks/pruning.ts';
import { TaskScans } from '../tasks/task-scans.ts';
import { TaskStore } from '../tasks/task-store.ts';
import { Tasks } from '../tasks/tasks.ts';
import { TurnWatch } from '../tasks/turn-watch.ts';
import { Audit } from './audit.ts';
import { loadToken } from './http/guard.ts';
import { PageFeed } from './http/page-feed.ts';
import { listenHttp } from './http/server.ts';
import { SignIns } from './http/sign-ins.ts';
import { loadConfig } from './load-config.ts';
import { listenLocally } from './local-socket.ts';
import { openLog } from './logging.ts';
import { Metrics } from './metrics.ts';
import { Reloader } from './reload.ts';
import { peerHandlers } from './serve.ts';
import type { Services } from './services.ts';
import { logTasks } from './task-log.ts';

const PRUNE_EVERY_MS = 3_600_000;
const STICKY = 0o1000;
/** Long enough for watchers to be sent the events that the stop itself caused. */
const LAST_WORDS_MS = 50;

export interface RunningNode extends Services {
  /** Resolves once everything has stopped. The process should then exit, which frees the home. */
  stopped: Promise<void>;
}

function makePrivate(dir: string, what: string): string {
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    const { mode, uid } = statSync(dir);
    const shared = mode & STICKY || dir === homedir() || uid !== process.getuid?.();
    if (mode & 0o077 && !shared) chmodSync(dir, 0o700);
    return realpathSync(dir);
  } catch (cause) {
    throw new MeshError('config', `Cannot use ${dir}: ${messageOf(cause)}. Choose another with ${what}.`, { cause });
  }
}

/** Starts every part of a node, and resolves once it takes calls. */
export async function startNode(home: Home, { echo = false } = {}): Promise<RunningNode> {
  const owner = createHash('sha256').update(makePrivate(home.dir, 'ACPMESH_HOME')).digest('hex').slice(0, 16);
  const config = loadConfig(home);
  const reloader = new Reloader(home, config, () => node);
  const db = openDatabase(home.database);
  const draining = new Stored(db, 'draining', false);
  config.workDir = makePrivate(config.workDir, '"workDir" in config.yaml');
  const log = openLog(home, echo);
  // Before any task can start, so that no old process shares a directory with a new one.
  await stopLeftovers(owner);

  const hosting = { owner, home: home.dir, log, settings: config, draining, changed: () => mesh.publish() };
  const agents = new AgentRegistry(hosting, config.agents ? undefined : await findModelServers());
  const mesh: Mesh = new Mesh({
    db,
    log,
    keyPath: home.key,
    settings: config,
    card: () => ({ name: config.name, version: VERSION, agents: agents.cards(), draining: draining.value }),
    serve: (id) => peerHandlers(node, id),
    onData: (id, stream) => void courier.serve(id, stream),
  });
  const journal = new Journal(new TaskStore(db));
  const directories = new Directories(journal, config);
  const courier: Courier = new Courier({ journal, mesh, directories, stores: home.stores, settings: config });
  const tasks = new Tasks({
    journal,
    mesh,
    agents,
    directories,
    courier,
    owner,
    cap: () => config.permissions,
    router: (all) => new Dispatcher(all, agents, db),
  });
  tasks.groups.drivers.set('fanout', fanout);
  tasks.groups.drivers.set('debate', debateDriver(config));
  const turns = new TurnWatch(tasks);
  const scans = new TaskScans(db);
  logTasks(tasks, turns, log);

  const stopping = Promise.withResolvers<void>();
  const hurry = new AbortController();
  let patient = false;
  const node: Services = {
    home,
    config,
    log,
    mesh,
    agents,
    tasks,
    pool: tasks.router,
    audit: new Audit(db, tasks, scans, log),
    scans,
    metrics: new Metrics(tasks, turns),
    reloader,
    draining,
    deployments: new Deployments(db, mesh, log),
    startedAt: Date.now(),
    httpUrl: '',
    signIns: new SignIns(db, loadToken(home.token)),
    feed: new PageFeed(mesh, journal),
    stop(grace = config.stopGrace) {
      if (grace === 'wait') patient = true;
      else setTimeout(() => hurry.abort(), grace * 1000);
      stopping.resolve();
    },
  };

  const http = await listenHttp(node, db);
  node.httpUrl = http.url;
  await mesh.network.start();
  tasks.recover();
  node.deployments.resume();
  const socket = await listenLocally(node);
  reloader.watch();
  log.info(
    { name: config.name, id: mesh.id, version: VERSION, addresses: mesh.network.addresses, http: http.url },
    'node started',
  );

  const pruneOld = () =>
    prune(tasks, config.keepDays, hurry.signal).then(
      (count) => count > 0 && log.info({ count }, 'pruned old tasks'),
      (error: unknown) => log.warn({}, `Cannot prune old tasks: ${messageOf(error)}`),
    );
  setTimeout(pruneOld, 1000);
  setInterval(pruneOld, PRUNE_EVERY_MS);

  const stopped = stopping.promise.then(async () => {
    log.info({ running: tasks.local.count('running') }, 'node stopping');
    await reloader.stop();
    agents.refuseWork();
    // A person is unlikely to answer within a short grace.
    await tasks.stop(
      () => hurry.signal.aborted || tasks.local.count('running') + (patient ? tasks.local.count('waiting') : 0) === 0,
    );
    await Promise.all([agents.stop(), sleep(LAST_WORDS_MS)]);
    http.server.close();
    socket.close();
    await mesh.stop();
    journal.flush();
    log.info({}, 'node stopped');
    await log.close();
  });
  return Object.assign(node, { stopped });
}
