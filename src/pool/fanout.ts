import { MeshError, type Problem } from '../base/errors.ts';
import { changesText, usageText } from '../base/figures.ts';
import { shortId } from '../base/ids.ts';
import type { Mesh } from '../mesh/mesh.ts';
import type { Group, GroupDriver, TurnOutcome } from '../tasks/group.ts';
import { findTarget, obstacle, placementOf, type Target } from '../tasks/targets.ts';
import type { Ending, Placement, Task } from '../tasks/task.ts';
import { checkText } from '../workspace/check-text.ts';
import { isUnseen, unfitness } from './eligibility.ts';
import { rank, rankingTable, succeeded } from './ranking.ts';

export interface FanoutPlan {
  targets: { on: Placement; refusal?: Problem }[];
  /** Stop after this many successes. */
  first?: number;
  /** The children whose answers are already part of the fan-out's own. */
  told: string[];
}

function refusalOf({ node, agent }: Target): Problem | undefined {
  const unfit = agent && unfitness({ node, agent });
  const message = obstacle(node) ?? (unfit && `${node.name}/${agent.name} is ${unfit.reason}`);
  return message ? { code: 'unavailable', message } : undefined;
}

/** The named targets, or else each enabled node's default agent or all of its agents. */
export async function fanoutTargets(mesh: Mesh, to: string[], allAgents: boolean): Promise<FanoutPlan['targets']> {
  const choose = (): Target[] => {
    const nodes = mesh.nodes();
    if (to.length > 0) return to.map((target) => findTarget(mesh, target, nodes));
    return nodes.flatMap((node) => {
      if (!node.enabled) return [];
      // A peer that has never been online may well have agents, and must not be left out in silence.
      if (isUnseen(node)) return { node };
      return node.agents.slice(0, allAgents ? undefined : 1).map((agent) => ({ node, agent }));
    });
  };
  await Promise.all(choose().map(({ node }) => !node.online && node.enabled && mesh.reach(node.id)));
  const targets = choose();
  if (targets.length === 0)
    throw new MeshError('unavailable', 'The mesh has no agents. Run "acpmesh status" to see how to add one.');
  return targets.map((target) => ({ on: placementOf(target), refusal: refusalOf(target) }));
}

function section(
  id: string,
  { peer, agent }: Placement,
  { state, usage, text, error, changes, check }: TurnOutcome,
): string {
  const facts = [state, usageText(usage), changes && changesText(changes), `task ${shortId(id)}`]
    .filter(Boolean)
    .join(', ');
  const body =
    [text.trim(), error?.message, check && !check.passed && checkText(check)].filter(Boolean).join('\n\n') ||
    '(no answer)';
  return `## ${agent === undefined ? peer : `${peer}/${agent}`} (${facts})\n\n${body}\n`;
}

async function run(group: Group<FanoutPlan>): Promise<Ending> {
  const { targets, first } = group.plan;
  const children = targets.map(({ on, refusal }, i) => ({ on, id: group.send(String(i), on, group.turn, refusal) }));
  void group.confirm(children.map(({ id }) => id));
  let successes = 0;
  const enough = () => first !== undefined && successes >= first;

  const outcomes = await Promise.all(
    children.map(async ({ id, on }) => {
      const outcome = await group.outcome(id, group.turn.id, enough);
      const { told } = group.plan;
      if (!told.includes(id) && !(enough() && outcome.state !== 'completed')) {
        group.say(`${told.length > 0 ? '\n' : ''}${section(id, on, outcome)}`);
        group.save({ ...group.plan, told: [...told, id] });
      }
      if (succeeded(outcome)) successes += 1;
      if (successes === first) for (const other of children) group.tasks.cancel(other.id);
      return { ...outcome, id, on };
    }),
  );

  const unasked = outcomes.some((outcome) => outcome.unasked) || undefined;
  const completed = outcomes.filter(({ state }) => state === 'completed').length;
  const ranked = group.turn.check === undefined ? undefined : rank(outcomes);
  if (ranked) group.say(`\n${rankingTable(ranked)}`);
  if (successes > 0) {
    const winner = ranked ? ranked[0] : successes === 1 ? outcomes.find(succeeded) : undefined;
    const partial = (!enough() && completed < targets.length) || undefined;
    return {
      state: 'completed',
      stopReason: 'end_turn',
      unasked,
      partial,
      winner: winner?.id,
      changes: winner?.changes,
    };
  }
  if (completed > 0)
    return { state: 'failed', unasked, error: { code: 'none_passed', message: 'No result passed the check.' } };
  const code = outcomes.every(({ error }) => error?.code === 'timeout') ? 'timeout' : 'all_failed';
  return { state: 'failed', unasked, error: { code, message: 'No agent completed the task.' } };
}

export const fanout: GroupDriver<FanoutPlan, { results: Task[] }> = {
  run,
  details(tasks, id, _, withText) {
    const results = tasks.children(id).map(({ task }) => tasks.describe(task.id, withText));
    return { results: results.some(({ check }) => check) ? rank(results) : results };
  },
};
