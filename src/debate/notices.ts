import { agentOf, type DebatePlan, debaterOf, type Round, type Seat, type Speech } from './plan.ts';
import { changeOf, isVerdictVoid } from './scoring.ts';
import { agentName, changeText, clip, debaterName, positionText } from './wording.ts';

const LINE_CHARS = 300;

/** A line of progress, for whoever follows the debate. */
export interface Notice {
  level: 'info' | 'warning';
  message: string;
}

const info = (message: string): Notice => ({ level: 'info', message });
const warning = (message: string): Notice => ({ level: 'warning', message });
const nameOf = (seat: Seat) => debaterName(debaterOf(seat));

const dropout = (seat: Seat) =>
  seat.dropped ? [warning(`  ${nameOf(seat)} dropped out: ${clip(seat.dropped.reason, LINE_CHARS)}`)] : [];

export function lineupNotices({ seats, moderator }: DebatePlan): Notice[] {
  const judge = moderator ? `Moderator: ${agentName(agentOf(moderator))}.` : 'No moderator.';
  return [
    info(`Debaters: ${seats.map(nameOf).join(', ')}. ${judge}`),
    ...seats.flatMap(({ label, stance }) => (stance ? info(`  ${label}'s stance: ${clip(stance, LINE_CHARS)}`) : [])),
    ...seats.flatMap(dropout),
  ];
}

export const roundNotice = ({ maxRounds }: DebatePlan, { number }: Round): Notice =>
  info(`Round ${number} of ${maxRounds}${number === 1 ? ': blind openings' : ''}`);

export function speechNotices(plan: DebatePlan, round: Round, seat: Seat, speech: Speech): Notice[] {
  const change = changeOf(plan, round.number, speech);
  if (change) return [info(`  ${nameOf(seat)} changed ${changeText(change)}`)];
  if (speech.position) return [info(`  ${nameOf(seat)}: ${positionText(speech.position)}`)];
  return seat.dropped ? dropout(seat) : [info(`  ${nameOf(seat)} was cut short`)];
}

export function moderationNotice(plan: DebatePlan, { moderation }: Round): Notice {
  const { error, ruling } = moderation ?? {};
  if (error) return warning(`  The moderator failed, so the debaters will vote: ${clip(error, LINE_CHARS)}`);
  if (!ruling) return info('  The moderator was not heard');
  if (ruling.answer && isVerdictVoid(plan))
    return warning(
      `  The moderator cannot overrule unanimous debaters, but would say: ${clip(ruling.answer, LINE_CHARS)}`,
    );
  if (ruling.answer) return info(`  The moderator's verdict: ${clip(ruling.answer, LINE_CHARS)}`);
  if (ruling.focus) return info(`  The moderator finds this open: ${ruling.focus}`);
  return warning(`  The moderator gave no readable decision: ${clip(ruling.reasons, 60)}`);
}
