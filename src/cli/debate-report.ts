import { shortId } from '../base/ids.ts';
import type { Output } from '../client/client.ts';
import { agentName, changeText, debaterName, NO_ANSWER, STOP_TEXT, tallyText } from '../debate/wording.ts';
import { factLines } from './facts.ts';
import { err } from './output.ts';
import { oneLine } from './text.ts';

type Shown = Output<'show'>;
type Fact = [label: string, text: string | false | undefined];

const FACT_CHARS = 2500;

const given = (facts: Fact[]) => facts.flatMap(([label, text]) => (text ? [[label, oneLine(text, FACT_CHARS)]] : []));

const dissentText = ({ position, reason, unreadable }: NonNullable<Shown['dissent']>[number]) =>
  [unreadable && NO_ANSWER, position, reason].filter(Boolean).join(' – ');

function findings({ headline, reasons, tally, switches = [], dissent = [], dropped = [], moderator }: Shown): Fact[] {
  return [
    ['Outcome', headline],
    ['Reasons', reasons],
    ['Opening', tally && tallyText(tally.opening)],
    [headline ? 'Final' : 'So far', tally && tallyText(tally.final)],
    ...switches.map((one): Fact => ['Changed', `${debaterName(one)} in round ${one.round}, ${changeText(one)}`]),
    ...dissent.map((one): Fact => ['Dissent', `${debaterName(one)}: ${dissentText(one)}`]),
    ...dropped.map((one): Fact => ['Dropped', `${debaterName(one)} in round ${one.round}: ${one.reason}`]),
    ['Dropped', moderator?.error && `The moderator: ${moderator.error}`],
  ];
}

/** Labels and texts that tell how a debate stands. */
export function debateFacts(task: Shown): string[][] {
  const { debaters = [], moderator, rounds = [], maxRounds, stopped } = task;
  const progress = `${rounds.length} of ${maxRounds}`;
  return given([
    ...findings(task),
    ['Debaters', debaters.map(debaterName).join(', ')],
    ...debaters.map(({ label, stance }): Fact => ['Stance', stance && `${label}: ${stance}`]),
    ['Moderator', moderator ? agentName(moderator) : 'none'],
    stopped ? ['Stopped', `In round ${progress}, because ${STOP_TEXT[stopped]}.`] : ['Round', progress],
  ]);
}

/** What follows a debate's answer, on stderr. */
export function closingReport(task: Shown): string {
  const facts = given([...findings(task), ['Audit', `acpmesh show ${shortId(task.id)} --markdown`]]);
  return `\n${factLines(err, facts, process.stderr.columns)}\n`;
}
