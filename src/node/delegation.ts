import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { suggest } from '../base/suggest.ts';
import type { Dispatch } from '../pool/retrying.ts';
import { type Route, RouteOptions } from '../pool/route.ts';
import { checkMayCall, placementOf, reachTarget } from '../tasks/targets.ts';
import { Id, type TaskSummary, type Turn } from '../tasks/task.ts';
import type { NewTask } from '../tasks/tasks.ts';
import { carryTree, continueTree, WorkspaceOptions } from './carrying.ts';
import type { Context } from './operation.ts';
import { TurnInput, turnOf } from './turn-options.ts';

export const Routing = RouteOptions.extend({
  to: z.string().optional().describe('NODE or NODE/AGENT. Without it, the pool chooses'),
  retries: z
    .int()
    .min(0)
    .max(10)
    .optional()
    .describe('Times to run it again after a failure that may have had effects'),
});
export type Routing = z.infer<typeof Routing>;

/** What every kind of new task takes. */
export const Work = TurnInput.extend({
  id: Id.optional().describe('Choose it to make a retry safe: the same task is never started twice'),
  ...WorkspaceOptions.shape,
});
export type Work = z.infer<typeof Work>;

export const Delegation = Work.extend(Routing.shape);
export type Delegation = z.infer<typeof Delegation>;

export const Started = z.object({
  id: Id,
  turn: Id,
  after: z.int().describe('Read events after this one to follow the turn'),
});
export type Started = z.infer<typeof Started>;

const FIRST_TURN = 'first';

export function routeOf({ to, policy, pool: name, tags, agent }: Routing, { node }: Context, turn?: Turn): Route {
  if (to !== undefined && (policy ?? name ?? tags ?? agent) !== undefined) {
    throw new MeshError(
      'usage',
      'Name a target with --to, or describe one with --policy, --pool, --tag and --agent, but not both.',
    );
  }
  const { pools } = node.config;
  const pool = name !== undefined && Object.hasOwn(pools, name) ? pools[name] : undefined;
  if (name !== undefined && !pool) {
    throw new MeshError('not_found', `There is no pool "${name}" in config.yaml.${suggest(name, Object.keys(pools))}`);
  }
  const needs = turn?.prompt.flatMap((block) => {
    const isText =
      block.type === 'text' ||
      block.type === 'resource_link' ||
      (block.type === 'resource' && 'text' in block.resource);
    return isText ? [] : block.type;
  });
  return {
    policy: policy ?? pool?.policy ?? 'best-fit',
    targets: pool?.targets,
    tags,
    agent,
    needs: [...new Set(needs)],
  };
}

type Arrangement = Pick<NewTask, 'on' | 'kind' | 'notes'>;

/** Starts a task of any kind, unless it exists. `arrange` says where it goes, and throws if it can go nowhere. */
async function start(
  input: Work & Pick<Turn, 'check'>,
  context: Context,
  arrange: (turn: Turn) => Promise<Arrangement>,
): Promise<Started> {
  const { tasks } = context.node;
  const { id = newId(), cwd, dir, check } = input;
  // Edits in a throwaway copy are harmless, and those in a shared directory are not.
  const permissions = input.permissions ?? (dir === undefined ? undefined : 'approve-reads');
  const turn = turnOf({ ...input, permissions, turn: input.turn ?? FIRST_TURN });
  if (!tasks.journal.find(id)) {
    const { notes, ...arrangement } = await arrange(turn);
    const { source, notices } = await carryTree(input, context);
    const first = { ...turn, tree: source?.tree, dir, check };
    tasks.start({ id, turn: first, by: context.caller, ...arrangement, notes: { ...notes, cwd, source }, notices });
  }
  await tasks.commit(id, turn.id);
  return { id, turn: turn.id, after: 0 };
}

export function delegate(input: Delegation, context: Context): Promise<Started> {
  const { to, retries = 0 } = input;
  const { mesh, pool } = context.node;
  return start(input, context, async (turn) => {
    const route = routeOf(input, context, turn);
    if (to === undefined) {
      await pool.check(route);
      return { notes: { routed: true, plan: { route, retries, refusedBy: [] } satisfies Dispatch } };
    }
    const on = placementOf(await reachTarget(mesh, to));
    return { on, notes: retries > 0 ? { plan: { pinned: on, retries, refusedBy: [] } satisfies Dispatch } : {} };
  });
}

/** Starts a fan-out or a debate, which this node then drives. */
export function startGroup(
  kind: TaskSummary['kind'],
  input: Work & Pick<Turn, 'check'>,
  context: Context,
  plan: () => Promise<unknown>,
): Promise<Started> {
  const { mesh, config } = context.node;
  return start(input, context, async () => {
    checkMayCall(mesh);
    return { kind, on: { peerId: mesh.id, peer: config.name }, notes: { plan: await plan() } };
  });
}

export const FollowUp = TurnInput.extend({
  sync: z.boolean().optional().describe("Merge the working tree's newer edits into the task's checkout first"),
});
export type FollowUp = z.infer<typeof FollowUp>;

export async function followUp(id: string, input: FollowUp, context: Context): Promise<Started> {
  const { tasks } = context.node;
  const turn = turnOf(input, tasks.journal.get(id).task);
  const repeated = tasks.journal.hasTurn(id, turn.id);
  const { tree, notices } = await continueTree(id, Boolean(input.sync) && !repeated, context);
  const after = repeated ? 0 : tasks.journal.get(id).seq;
  tasks.prompt(id, { ...turn, tree }, context.caller, notices);
  await tasks.commit(id, turn.id);
  return { id, turn: turn.id, after };
}
