import { mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { detectAgents } from '../agents/detect.ts';
import { codeOf, messageOf } from '../base/errors.ts';
import { readText, writeAtomically } from '../base/files.ts';
import { homeAt } from '../base/home.ts';
import { bundled } from '../base/install.ts';
import { backUp, restore } from '../deploy/backup.ts';
import type { Settings } from '../deploy/layout.ts';
import { quoted } from '../deploy/plan.ts';
import { decodeToken, encodeToken } from '../mesh/invites.ts';
import { runNode } from './main.ts';
import type { Services } from './services.ts';

const INVITE_MS = 600_000;
const INVITE_USES = 16;
const JOIN_AGAIN_MS = 250;

function configure(config: object): void {
  const home = homeAt();
  mkdirSync(home.dir, { recursive: true, mode: 0o700 });
  writeAtomically(home.config, JSON.stringify(config, undefined, 2), { flush: false });
}

/** Runs the node of a deployment. */
export async function serveDeployed(revision: string, { config }: Settings): Promise<void> {
  configure(config);
  process.env.ACPMESH_DEPLOYMENT = quoted(String(config.name));
  backUp(homeAt(), revision);
  await runNode(() => {}, true).catch((error: unknown) => {
    if (codeOf(error) !== 'version_mismatch' || !restore(homeAt(), revision)) throw error;
    return runNode(() => {}, true);
  });
}

/** The invite has no address. A container's changes at each start, and mDNS finds the current one. */
function leaveInvite({ mesh }: Services, path: string): void {
  const invitation = decodeToken(mesh.pairing.invite('member', INVITE_USES, Date.now() + INVITE_MS));
  writeAtomically(path, encodeToken({ ...invitation, addresses: [] }));
}

async function takeInvite({ mesh, log }: Services, path: string): Promise<void> {
  for (let last = ''; mesh.membership.roster.nodes.size === 1; await sleep(JOIN_AGAIN_MS)) {
    const token = readText(path);
    if (!token) continue;
    await mesh.pairing.join(token).catch((error: unknown) => {
      if (messageOf(error) !== last) log.info({}, `Not paired yet: ${messageOf(error)}`);
      last = messageOf(error);
    });
  }
}

/** Runs a node that pairs through a shared file, as Compose's peers do. */
export async function servePeer(demo: boolean): Promise<void> {
  const { ACPMESH_INVITE: invite, ACPMESH_JOIN: join } = process.env;
  if (demo) {
    const scripted = { demo: { command: [process.execPath, bundled('demo-agent'), hostname()] } };
    configure(Object.keys(detectAgents().agents).length > 0 ? {} : { agents: scripted });
  }
  await runNode((_, node) => {
    if (invite) leaveInvite(node, invite);
    else if (join) void takeInvite(node, join);
  }, true);
}
