import { count } from '../base/figures.ts';
import { isSame } from './answers.ts';
import {
  answerOf,
  type DebatePlan,
  debaterOf,
  isModerated,
  positionOf,
  type Round,
  remaining,
  type Speech,
  turnsLeft,
} from './plan.ts';
import type { Change, DebateDetails, Position, Result, Stop, Tally } from './schema.ts';

export const QUORUM = 2;

export function tallyOf(votes: { label: string; position?: Position }[]): Tally {
  const held: Tally = [];
  const unread: string[] = [];
  for (const { label, position } of votes) {
    const answer = position?.answer;
    const entry = held.find((one) => isSame(one.answer, answer));
    if (entry) entry.by.push(label);
    else if (answer === undefined) unread.push(label);
    else held.push({ answer, by: [label] });
  }
  return [...held.sort((a, b) => b.by.length - a.by.length), ...(unread.length > 0 ? [{ by: unread }] : [])];
}

/** The latest position of each debater that remains. */
export const standings = (plan: DebatePlan): { label: string; position?: Position }[] =>
  remaining(plan).map(({ label }) => ({ label, position: positionOf(plan, label) }));

export function changeOf(plan: DebatePlan, round: number, { label, position }: Speech): Change | undefined {
  const [from, to] = [answerOf(plan, label, round), position?.answer];
  return from === undefined || to === undefined || isSame(from, to) ? undefined : { from, to, why: position?.changed };
}

export const changesOf = (plan: DebatePlan): DebateDetails['switches'] =>
  plan.rounds.flatMap(({ number: round, speeches }) =>
    plan.seats.flatMap((seat) => {
      const speech = speeches.find(({ label }) => label === seat.label);
      const change = speech && changeOf(plan, round, speech);
      return change ? { ...debaterOf(seat), round, ...change } : [];
    }),
  );

const hasQuorum = (plan: DebatePlan) => standings(plan).filter(({ position }) => position).length >= QUORUM;

function hasMoved(plan: DebatePlan, round: number, { label, position }: Speech): boolean {
  const before = positionOf(plan, label, round);
  if (!position || isSame(position.answer, before?.answer)) return false;
  // Prose may have moved, unless it is word for word the same.
  return position.answer !== before?.answer || position.reason !== before?.reason;
}

/** The turns that another round takes, with the moderator's after it. */
export const roundCost = (plan: DebatePlan): number => remaining(plan).length + Number(isModerated(plan));

/** The answer of every remaining debater, if they have the same one. */
function agreedAnswer(plan: DebatePlan): string | undefined {
  const [first, second] = tallyOf(standings(plan));
  return second ? undefined : first?.answer;
}

/** A moderator settles disagreements, so a verdict against all of the debaters does not count. */
export function isVerdictVoid(plan: DebatePlan): boolean {
  const [agreed, verdict] = [agreedAnswer(plan), plan.rounds.at(-1)?.moderation?.ruling?.answer];
  return agreed !== undefined && verdict !== undefined && !isSame(agreed, verdict);
}

/** Why the debate must stop once its debaters have spoken in this round, if it must. */
export function stopAfter(plan: DebatePlan, { number, speeches }: Round): Stop | undefined {
  if (!hasQuorum(plan)) return 'no-quorum';
  if (plan.earlyStop && agreedAnswer(plan) !== undefined) return 'agreement';
  if (number >= plan.maxRounds) return 'rounds';
  if (turnsLeft(plan) - Number(isModerated(plan)) < roundCost(plan)) return 'max-turns';
  return plan.earlyStop && !speeches.some((speech) => hasMoved(plan, number, speech)) ? 'stalled' : undefined;
}

/** Those who left holding another answer are counted too: leaving is not agreeing. */
function dissentFrom(plan: DebatePlan, answer: string | undefined): Result['dissent'] {
  return plan.seats.flatMap((seat) => {
    const position = positionOf(plan, seat.label);
    if (!position || isSame(position.answer, answer)) return [];
    if (position.answer === undefined) return { ...debaterOf(seat), position: position.reason, unreadable: true };
    return { ...debaterOf(seat), position: position.answer, reason: position.reason };
  });
}

function decide(plan: DebatePlan): Pick<Result, 'outcome' | 'answer' | 'reasons' | 'headline'> {
  if (!hasQuorum(plan)) return { outcome: 'no-quorum', headline: 'No quorum: fewer than two debaters gave a position' };
  const votes = standings(plan);
  const [top] = tallyOf(votes);
  const voted = top && top.by.length > votes.length / 2 ? top.answer : undefined;
  const ruling = isVerdictVoid(plan) ? undefined : plan.rounds.at(-1)?.moderation?.ruling;
  const everyone = count(votes.length, plan.seats.length > votes.length ? 'remaining debater' : 'debater');
  const answer = ruling?.answer ?? voted;
  if (answer === undefined) {
    // With no vote to go by, a judgement that ignored the format is still the best that there is.
    const isFinal = plan.rounds.at(-1)?.heard?.stop !== undefined;
    if (isFinal && ruling?.reasons && !plan.choices) {
      const headline = `The moderator's verdict, in prose that cannot be matched with the positions of the ${everyone}`;
      return { outcome: 'verdict', answer: ruling.reasons, headline };
    }
    return { outcome: 'split', headline: `Split: no answer is held by more than half of the ${everyone}` };
  }

  const holders = votes.filter(({ position }) => isSame(position?.answer, answer));
  const reasons = ruling?.answer === undefined ? holders[0]?.position?.reason : ruling.reasons;
  if (holders.length === votes.length && dissentFrom(plan, answer).length === 0)
    return { outcome: 'consensus', answer, reasons, headline: `Consensus of ${everyone}` };
  const share = `${holders.length} of ${everyone}`;
  return ruling?.answer === undefined
    ? { outcome: 'majority', answer, reasons, headline: `Majority of ${share}` }
    : { outcome: 'verdict', answer, reasons, headline: `The moderator's verdict, shared by ${share}` };
}

export function resultOf(plan: DebatePlan, stopped: Stop): Result {
  const decided = decide(plan);
  const dropped = plan.seats.length - remaining(plan).length;
  const unexplained = new Set(changesOf(plan).flatMap(({ label, why }) => (why ? [] : label))).size;
  const caveats = [
    dropped > 0 && `${dropped} dropped out`,
    unexplained > 0 && `${unexplained} changed position without saying why`,
    isVerdictVoid(plan) && 'the moderator disagreed',
    plan.moderator?.error !== undefined && 'the moderator failed',
    (stopped === 'timeout' || stopped === 'cancelled') && 'the debate was cut short',
  ];
  return {
    ...decided,
    stopped,
    headline: `${[decided.headline, ...caveats].filter(Boolean).join('; ')}.`,
    dissent: decided.outcome === 'no-quorum' ? [] : dissentFrom(plan, decided.answer),
  };
}
