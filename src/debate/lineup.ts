import { MeshError } from '../base/errors.ts';
import type { Mesh } from '../mesh/mesh.ts';
import { type Candidate, isNamedBy, unfitness } from '../pool/eligibility.ts';
import { fanoutTargets } from '../pool/fanout.ts';
import { findTarget, placementOf, reachTarget, type Target } from '../tasks/targets.ts';
import type { DebatePlan, Seat, Speaker } from './plan.ts';
import { QUORUM } from './scoring.ts';

const DEFAULT_DEBATERS = 3;

type Option = Pick<Candidate, 'node' | 'agent'>;

/** The fittest to join those who are seated: someone new, of another vendor, on another node, with little to do. */
export function nextSpeaker(options: Option[], seated: Target[]): Option | undefined {
  const demerits = ({ node, agent }: Option) => [
    Number(agent.health !== 'healthy'),
    // A plain program is more often a linter than a model.
    Number(agent.stateless ?? false),
    seated.filter((one) => one.node.id === node.id && one.agent?.name === agent.name).length,
    seated.filter((one) => (one.agent?.vendor ?? one.agent?.name) === (agent.vendor ?? agent.name)).length,
    seated.filter((one) => one.node.id === node.id).length,
    (agent.running + agent.queued) / agent.slots,
  ];
  const ranked = options.map((option) => ({ option, demerits: demerits(option) }));
  ranked.sort((a, b) => a.demerits.map((own, i) => own - (b.demerits[i] ?? 0)).find(Boolean) ?? 0);
  return ranked[0]?.option;
}

export function chooseDebaters(options: Option[]): Option[] {
  const seated: Option[] = [];
  while (seated.length < DEFAULT_DEBATERS) {
    const unseated = options.filter((option) => !seated.includes(option));
    const next = nextSpeaker(unseated, seated);
    if (!next) break;
    seated.push(next);
  }
  return seated;
}

/** `TARGET=TEXT` goes to that debater, and plain texts go to the others in order. */
function assignStances(stances: string[], debaters: Target[], named: boolean): (string | undefined)[] {
  const given = debaters.map((): string | undefined => undefined);
  const plain: string[] = [];
  for (const stance of stances) {
    const [, target, text = ''] = /^([^\s=]+)=(.*)$/s.exec(stance) ?? [];
    if (target === undefined) {
      plain.push(stance);
      continue;
    }
    const at = debaters.findIndex(({ node, agent }, i) => !given[i] && agent && isNamedBy({ node, agent }, target));
    if (at < 0) throw new MeshError('usage', `No debater "${target}" is left for a stance. Add it: --with ${target}`);
    given[at] = text;
  }
  const free = given.filter((stance) => !stance).length;
  if (plain.length > free) throw new MeshError('usage', 'There are more stances than debaters. Add some with --with.');
  if (named && plain.length > 0 && plain.length < free)
    throw new MeshError('usage', 'Say whose stance it is, as in: --stance "NODE/AGENT=Keep it simple"');
  return given.map((stance) => stance || plain.shift());
}

const speakerOf = (target: Target): Speaker => ({ on: placementOf(target), stateless: target.agent?.stateless });

export interface Wishes {
  with: string[];
  stances: string[];
  moderator?: string | boolean;
}

/** Who debates and who moderates. A named debater that cannot be used is seated as one that has dropped out. */
export async function lineUp(mesh: Mesh, wishes: Wishes): Promise<Pick<DebatePlan, 'seats' | 'moderator'>> {
  const named = wishes.with.length > 0;
  const reached = await fanoutTargets(mesh, wishes.with, true);
  const nodes = mesh.nodes();
  const options = nodes
    .flatMap((node) => node.agents.map((agent) => ({ node, agent })))
    .filter((one) => !unfitness(one));
  const chosen = named ? wishes.with.map((target) => findTarget(mesh, target, nodes)) : chooseDebaters(options);
  if (chosen.length === 0) {
    const reasons = reached.slice(0, 10).map(({ refusal }) => refusal?.message);
    throw new MeshError('unavailable', ['No agent can debate now.', ...new Set(reasons)].join('\n  '));
  }

  // An agent that is alone debates itself, in separate sessions.
  const debaters = chosen.length < QUORUM ? [...chosen, ...chosen] : chosen;
  const stances = assignStances(wishes.stances, debaters, wishes.with.length > 1);
  const seats = debaters.map((target, i): Seat => {
    const refusal = named ? reached[i % reached.length]?.refusal : undefined;
    const dropped = refusal && { round: 1, reason: refusal.message };
    return { ...speakerOf(target), label: String.fromCharCode(65 + i), stance: stances[i], dropped };
  });
  if (wishes.moderator === false) return { seats };
  const moderator =
    typeof wishes.moderator === 'string' ? await reachTarget(mesh, wishes.moderator) : nextSpeaker(options, debaters);
  return { seats, moderator: moderator && speakerOf(moderator) };
}
