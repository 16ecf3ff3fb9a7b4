import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { promisify, stripVTControlCharacters } from 'node:util';
import { gzip } from 'node:zlib';
import { withTail } from '../agents/agent-error.ts';
import { ignore } from '../base/async.ts';
import { codeOf, MeshError, messageOf } from '../base/errors.ts';
import { VERSION } from '../base/version.ts';
import { buildContext } from './build-context.ts';
import type { Engine } from './engine.ts';
import { packagesOf, type Spec } from './plan.ts';

const BUILD_MS = 45 * 60_000;
const TAIL_LINES = 12;

export interface Image {
  name: string;
  /** None in a dry run, for an image that is not there yet. */
  id?: string;
}

interface Run {
  dryRun: boolean;
  signal: AbortSignal;
  step(text: string): void;
}

const inspect = (engine: Engine, name: string) =>
  engine.attempt('inspect an image', engine.docker.getImage(name).inspect());

async function obtain(engine: Engine, name: string, { dryRun, signal, step }: Run) {
  const found = await inspect(engine, name);
  if (found || dryRun) return found;
  step(`pulling ${name}`);
  // With no tag, the engine would pull every one.
  const fromImage = /[:@][^/]+$/.test(name) ? name : `${name}:latest`;
  const pull = (abortSignal: AbortSignal) => engine.docker.createImage({ fromImage, abortSignal });
  await engine.follow(`pull ${name}`, pull, ignore, { signal, ms: BUILD_MS }).catch((error: unknown) => {
    const remedy = 'Pull or load it there yourself, or name another with --base-image or --image.';
    throw codeOf(error) === 'engine' ? new MeshError('image', `${messageOf(error)}\n${remedy}`) : error;
  });
  return engine.call('inspect an image', engine.docker.getImage(name).inspect());
}

/** The image that `spec` calls for. A built one is tagged by all that goes into it, and so is built once. */
export async function ensureImage(engine: Engine, spec: Spec, run: Run): Promise<Image> {
  if (spec.image) {
    const ready = await obtain(engine, spec.image, run);
    if (!ready || ready.Config.Labels?.['acpmesh.image']) return { name: spec.image, id: ready?.Id };
    throw new MeshError(
      'image',
      `${spec.image} was not built from acpmesh's Dockerfile. To build on it, use --base-image.`,
    );
  }
  const base = await obtain(engine, spec.baseImage, run);
  if (!base) return { name: `a new image on ${spec.baseImage}` };
  const { archive, digest } = await buildContext(base.Architecture);
  const packages = packagesOf(spec).join(' ');
  const content = createHash('sha256').update([base.Id, packages, digest].join()).digest('hex');
  const name = `acpmesh:${VERSION.replaceAll('+', '_')}-${content.slice(0, 16)}`;
  const found = await inspect(engine, name);
  if (found || run.dryRun) return { name, id: found?.Id };

  run.step('sending the package');
  const context = await promisify(gzip)(await archive(), { level: 1 });
  const buildargs = { BASE_IMAGE: spec.baseImage, AGENT_PACKAGES: packages };
  const build = (abortSignal: AbortSignal) =>
    engine.docker.buildImage(Readable.from([context]), { t: name, buildargs, forcerm: true, abortSignal });
  let tail: string[] = [];
  let layer: string | undefined;
  const onLine = (line: string) => {
    const progress = /^step (\d+\/\d+)/i.exec(line)?.[1];
    if (progress) run.step(`building the image (${progress})`);
    layer = /^-+> ([\da-f]{11,})$/.exec(line)?.[1] ?? layer;
    if (progress) tail = [];
    else if (!/^(-+>|Removing intermediate)/.test(line)) tail = [...tail.slice(1 - TAIL_LINES), line.slice(0, 300)];
  };
  try {
    await engine.follow('build the image', build, onLine, { signal: run.signal, ms: BUILD_MS });
    return { name, id: (await engine.call('finish the image', engine.docker.getImage(name).inspect())).Id };
  } catch (error) {
    if (layer) await removeUntagged(engine, layer, base.Id).catch(ignore);
    if (codeOf(error) !== 'engine') throw error;
    // The failed command is the Dockerfile's own, and long. What it printed says more.
    const reason = messageOf(error).replace(/The command '.*' returned a non-zero code: /s, 'a step exited with code ');
    throw new MeshError('image', withTail(`${reason}.`, stripVTControlCharacters(tail.join('\n')).trim()));
  }
}

/** The layers of a build that failed. The engine keeps those that anything else uses. */
async function removeUntagged(engine: Engine, layer: string, baseId: string): Promise<void> {
  const found = await inspect(engine, layer);
  if (found && found.Id !== baseId && !found.RepoTags?.length) await removeImage(engine, found.Id);
}

export const removeImage = (engine: Engine, name: string): Promise<unknown> =>
  engine.attempt('remove an image', engine.docker.getImage(name).remove());
