import * as z from 'zod';
import { portable } from '../acp/links.ts';
import { promptText } from '../acp/updates.ts';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { suggest } from '../base/suggest.ts';
import type { Dispatch } from '../pool/retrying.ts';
import { type Route, RouteOptions } from '../pool/route.ts';
import { projectAt } from '../skills/places.ts';
import type { Role } from '../skills/role.ts';
import { resolveRole } from '../skills/roles.ts';
import { checkMayCall, placementOf, reachTarget } from '../tasks/targets.ts';
import { Id, type TaskSummary, type Turn } from '../tasks/task.ts';
import type { NewTask } from '../tasks/tasks.ts';
import { carryTree, continueTree, WorkspaceOptions } from './carrying.ts';
import { checkDelegates, delegatesOf, inherit } from './confining.ts';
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
  role: z.string().max(200).optional().describe('A role of the project or of this machine, such as reviewer'),
  ...WorkspaceOptions.shape,
});
export type Work = z.infer<typeof Work>;

export const Delegation = Work.extend(Routing.shape);
export type Delegation = z.infer<typeof Delegation>;

export const Started = z.object({
  id: Id,
  turn: Id,
  after: z.int().describe('Read events after this one to follow the turn'),
  notices: z.array(z.string()).optional().describe('What the caller should know, such as files that stayed behind'),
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

export const roleNamed = (name: string, cwd: string | undefined, { node }: Context): Role =>
  resolveRole(name, { home: node.home.dir, project: cwd === undefined ? undefined : projectAt(cwd) });

type Arrangement = Pick<NewTask, 'on' | 'kind' | 'notes'>;

/** Starts a task of any kind, unless it exists. `arrange` says where it goes, and throws if it can go nowhere. */
async function start(
  input: Work & Pick<Turn, 'check'>,
  context: Context,
  arrange: (turn: Turn) => Promise<Arrangement>,
  size = 1,
): Promise<Started> {
  const { tasks } = context.node;
  const { id = newId(), turn: turnId = FIRST_TURN, cwd, dir, check, parent } = input;
  let notices: string[] | undefined;
  // Edits in a throwaway copy are harmless, and those in a shared directory are not.
  const permissions = input.permissions ?? (dir === undefined ? undefined : 'approve-reads');
  if (!tasks.journal.find(id)) {
    const inherited = parent === undefined ? undefined : inherit({ parent, permissions }, size, context);
    const turn = turnOf({
      ...input,
      permissions,
      traceparent: context.traceparent,
      ...inherited,
      ...(!input.ask && { ask: false }),
      turn: turnId,
    });
    const role = input.role === undefined ? undefined : roleNamed(input.role, cwd, context);
    const { notes, ...arrangement } = await arrange(turn);
    const carried = await carryTree(input, context);
    const { source } = carried;
    ({ notices } = carried);
    const first = { ...turn, prompt: portable(turn.prompt, source?.root), role, tree: source?.tree, dir, check };
    const by = context.caller;
    tasks.start({ id, turn: first, by, parent, ...arrangement, notes: { ...notes, cwd, source }, notices });
    if (parent !== undefined) tasks.family.adopt(parent, id);
  }
  await tasks.commit(id, turnId);
  return { id, turn: turnId, after: 0, notices };
}

export function delegate(input: Delegation, context: Context): Promise<Started> {
  const { to, retries = 0, parent } = input;
  const { mesh, pool } = context.node;
  return start(input, context, async (turn) => {
    const route = routeOf(input, context, turn);
    const allowed = parent === undefined ? undefined : delegatesOf(context.node, parent);
    if (allowed && to !== undefined) checkDelegates(context.node, allowed, [to]);
    if (to === undefined) {
      if (allowed && route.targets) throw new MeshError('usage', "An agent's pool is its delegates. Name no other.");
      if (allowed) route.targets = allowed;
      await pool.check(route);
      // Waiting here for a slot could deadlock, since only the running node knows of lent ones.
      if (allowed) return { on: pool.pick(route, promptText(turn.prompt)) };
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
  targets: string[],
  plan: () => Promise<unknown>,
): Promise<Started> {
  const { node } = context;
  const arrange = async (): Promise<Arrangement> => {
    checkMayCall(node.mesh);
    if (input.parent !== undefined) checkDelegates(node, delegatesOf(node, input.parent), targets);
    return { kind, on: { peerId: node.mesh.id, peer: node.config.name }, notes: { plan: await plan() } };
  };
  return start(input, context, arrange, targets.length);
}

export const FollowUp = TurnInput.extend({
  sync: z.boolean().optional().describe("Merge the working tree's newer edits into the task's checkout first"),
});
export type FollowUp = z.infer<typeof FollowUp>;

export async function followUp(id: string, input: FollowUp, context: Context): Promise<Started> {
  const { tasks } = context.node;
  const { task } = tasks.journal.get(id);
  const { parent, permissions = task.permissions } = input;
  const repeated = input.turn !== undefined && tasks.journal.hasTurn(id, input.turn);
  if (parent !== undefined && parent !== task.parent)
    throw new MeshError('forbidden', 'An agent may continue only the tasks that it started.');
  const inherited = parent === undefined || repeated ? undefined : inherit({ parent, permissions }, 1, context);
  const turn = turnOf({ ...input, traceparent: context.traceparent, ...inherited }, task);
  const { tree, notices } = await continueTree(id, Boolean(input.sync) && !repeated, context);
  const after = repeated ? 0 : tasks.journal.get(id).seq;
  const prompt = portable(turn.prompt, tasks.courier.sourceOf(id)?.root);
  tasks.prompt(id, { ...turn, prompt, tree }, context.caller, notices);
  if (parent !== undefined) tasks.family.adopt(parent, id);
  await tasks.commit(id, turn.id);
  return { id, turn: turn.id, after, notices };
}
