import type { ContainerInfo } from 'dockerode';
import * as z from 'zod';
import { ignore } from '../base/async.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { count } from '../base/figures.ts';
import { newId, shortId } from '../base/ids.ts';
import { bringUp, loginNotes, type Site, update } from './bring-up.ts';
import { freePort } from './containers.ts';
import { ensureImage, removeImage } from './image.ts';
import { settle, withNodeIn } from './inside.ts';
import { differences, settingsOf, specAfter } from './plan.ts';
import type { Changes, Outcome } from './request.ts';
import type { Revision } from './store.ts';

const PORT_TRIES = 20;
const PORT_TAKEN = /port is already allocated|address already in use|ports are not available/i;

export type Result = Pick<Outcome, 'result' | 'notes'> & Partial<Outcome>;

/** Makes the host hold what `changes` ask for. After a failure the deployment is left dirty, for `tidy` to undo. */
export async function rollOut(site: Site, changes: Changes): Promise<Result> {
  const { containers, signal, step, mesh } = site;
  const { dryRun } = changes;
  if (site.deployment.dirty && !dryRun) await tidy(site);
  const { name, live, nodeId } = site.deployment;
  const spec = specAfter(changes, live?.spec);

  step('checking the host');
  const { all, current } = await containers.survey(live?.id);
  const [old] = await Promise.all([
    live && current && containers.readSettings(current.Id, live.id),
    containers.checkNameFree(all),
  ]);
  const image = await ensureImage(containers.engine, spec, { dryRun, signal, step });
  const values = { ...old?.env, ...changes.env };
  const port = spec.port ?? live?.port;
  const next = { spec, port, imageId: image.id, settings: old && settingsOf(name, spec, values) };
  const changed = !live ? [] : current && old ? differences({ ...live, settings: old }, next) : ['container'];
  const told = { image: image.name, changes: changed, notes: [] };

  if (live && current && changed.length === 0) {
    const result = current.State === 'running' && mesh.isPeer(nodeId ?? '') ? 'unchanged' : 'started';
    if (dryRun) return { ...told, result };
    update(site, { live: { ...live, spec } });
    const peer = mesh.nodes().find(({ id, online }) => id === nodeId && online);
    return {
      ...told,
      result,
      notes:
        peer && result === 'unchanged' ? loginNotes(name, spec, peer.agents) : await revive(site, { ...live, spec }),
    };
  }
  const result = live ? 'updated' : 'created';
  if (dryRun || !image.id) return { ...told, result };
  signal.throwIfAborted();
  update(site, { dirty: true });
  const draft = { id: shortId(newId()), spec, image: image.name, imageId: image.id };
  return { ...told, result, notes: await replace(site, draft, { all, current, port, values, drain: changes.drain }) };
}

interface Replacement {
  all: ContainerInfo[];
  current?: ContainerInfo;
  port?: number;
  values: Record<string, string>;
  drain: number;
}

/** The old container is only stopped, and only once the new one is ready to start. */
async function replace(site: Site, draft: Pick<Revision, 'id' | 'spec' | 'image' | 'imageId'>, plan: Replacement) {
  const { containers, signal, step } = site;
  const { name, live } = site.deployment;
  const refused: number[] = [];
  const notes: string[] = [];
  for (;;) {
    step('making the container');
    const port = refused.length === 0 && plan.port ? plan.port : freePort(plan.all, refused);
    const { id, warnings } = await containers.create({ ...draft, port });
    // When the old container is gone, its variables are still in the volume.
    const kept = live && !plan.current ? await containers.readSettings(id, live.id) : undefined;
    const settings = settingsOf(name, draft.spec, { ...kept?.env, ...plan.values });
    await containers.writeSettings(id, draft.id, settings);
    if (plan.current && refused.length === 0) notes.push(...(await retire(site, plan.current, plan.drain)));
    signal.throwIfAborted();
    step('starting the container');
    try {
      await containers.start(id);
    } catch (error) {
      if (!PORT_TAKEN.test(messageOf(error))) throw error;
      if (draft.spec.port || refused.push(port) >= PORT_TRIES) {
        throw new MeshError(
          'conflict',
          `Port ${port} is in use on ${containers.engine.name}. Choose another with --port.`,
        );
      }
      await containers.remove(id);
      continue;
    }
    const up = await bringUp(site, id, { ...draft, port }, Object.values(settings.env));
    const leftovers = site.deployment.keepsVolume;
    update(site, { live: up.revision, keepsVolume: true });
    // The node works. What cannot be tidied now stays marked, and is tidied later.
    await tidy(site, leftovers).catch(ignore);
    if (live && !live.spec.image && live.imageId !== draft.imageId)
      await removeImage(containers.engine, live.image).catch(ignore);
    return [...notes, ...warnings, ...up.notes];
  }
}

async function retire({ containers, signal, step }: Site, old: ContainerInfo, seconds: number): Promise<string[]> {
  step('waiting for running turns');
  // A node that does not answer has nothing to finish.
  const drained = await withNodeIn(containers.engine, old.Id, { seconds: 2, signal }, (call) =>
    call('finishTurns', { seconds }, (seconds + 30) * 1000),
  ).catch(ignore);
  signal.throwIfAborted();
  step('stopping the old container');
  await containers.stop(old.Id);
  const { busy = 0 } = z.object({ busy: z.int() }).safeParse(drained).data ?? {};
  return busy > 0 ? [`${count(busy, 'turn')} had not finished after ${seconds} s, and may have been interrupted.`] : [];
}

/** Starts the container that is there, pairs it if need be, and finds the way to it afresh. */
export async function revive(site: Site, live: Revision): Promise<string[]> {
  const { containers } = site;
  if (site.deployment.dirty) await tidy(site);
  const id = await containers.idOf(live.id);
  await containers.start(id);
  const { revision, notes } = await bringUp(site, id, live, []);
  update(site, { live: revision });
  return notes;
}

/**
 * Makes the host and the mesh hold the live revision and nothing else. This is how a deployment is
 * finished, rolled back, removed, and recovered after a crash.
 */
export async function tidy(site: Site, oldSettings = true): Promise<void> {
  const { containers, store, deployment } = site;
  const { live, keepsVolume } = deployment;
  const { ours, current } = await containers.survey(live?.id);
  for (const other of ours) if (other !== current) await containers.remove(other.Id);
  if (current) {
    await containers.giveName(current);
    if (current.State !== 'running') await containers.start(current.Id);
    if (oldSettings) await settle(containers.engine, current.Id).catch(ignore);
  }
  if (live) site.reach.route(deployment, live, site.prompter);
  else unpair(site);
  if (live || keepsVolume) return update(site, { dirty: false });
  await containers.removeVolume();
  site.deployment = { ...deployment, dirty: false };
  store.delete(deployment);
}

export function unpair({
  mesh,
  reach,
  deployment,
  prompter,
}: Pick<Site, 'mesh' | 'reach' | 'deployment' | 'prompter'>): void {
  if (deployment.nodeId && mesh.isPeer(deployment.nodeId)) mesh.remove(deployment.nodeId);
  reach.route(deployment, undefined, prompter);
}
