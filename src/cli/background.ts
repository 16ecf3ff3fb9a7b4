import { spawn } from 'node:child_process';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../base/async.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import type { Home } from '../base/home.ts';
import { bundled } from '../base/install.ts';
import { OWNER_VARIABLE } from '../base/process-table.ts';
import { connect } from '../client/client.ts';
import type { Readiness } from '../node/main.ts';
import type { Status } from '../node/operations/node.ts';

const RIVAL_MS = 15_000;

export async function runningStatus(home: Home): Promise<Status | undefined> {
  try {
    const client = await connect({ home: home.dir });
    return await client.status().finally(client.close);
  } catch (error) {
    if (codeOf(error) === 'not_running' || codeOf(error) === 'disconnected') return undefined;
    throw error;
  }
}

function openCrashLog(home: Home, path: string): number {
  try {
    mkdirSync(home.logs, { recursive: true, mode: 0o700 });
    return openSync(path, 'a', 0o600);
  } catch (error) {
    throw new MeshError('config', `Cannot use ${home.dir}: ${messageOf(error)}. Choose another with ACPMESH_HOME.`);
  }
}

/** Starts a node that outlives this command, and resolves once it is ready. */
export async function startInBackground(home: Home): Promise<Status> {
  const crashLog = join(home.logs, 'crash.log');
  const child = spawn(process.execPath, [bundled('daemon')], {
    detached: true,
    stdio: ['ignore', 'ignore', openCrashLog(home, crashLog), 'ipc'],
    cwd: home.dir,
    // An agent may run this command, and the node must not count as one of its processes.
    env: { ...process.env, ACPMESH_HOME: home.dir, [OWNER_VARIABLE]: undefined },
  });
  const readiness = await new Promise<Readiness>((resolve, reject) => {
    child.once('message', resolve).once('error', reject);
    child.once('disconnect', () =>
      reject(new MeshError('internal', `The node stopped as it started. See ${crashLog}`)),
    );
  });
  child.unref();
  if ('status' in readiness) return readiness.status;
  // Another `up` may have got there first.
  const rival = readiness.error.code === 'already_running' && (await poll(RIVAL_MS, () => runningStatus(home)));
  if (rival) return rival;
  throw MeshError.from(readiness.error);
}
