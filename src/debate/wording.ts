// The command line uses this too, so it imports only types.
import type { Change, Debater, Position, Stop, Tally } from './schema.ts';

/** One line of at most `chars` characters. */
export function clip(text: string, chars: number): string {
  const line = text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();
  return line.length > chars ? `${line.slice(0, chars - 1).toWellFormed()}…` : line;
}

export const agentName = ({ peer, agent }: Omit<Debater, 'label'>): string => (agent ? `${peer}/${agent}` : peer);

export const debaterName = (debater: Debater): string => `${debater.label} (${agentName(debater)})`;

export const NO_ANSWER = 'no readable answer';

export const tallyText = (tally: Tally): string =>
  tally.map(({ answer = NO_ANSWER, by }) => `${by.length} × ${answer} (${by.join(', ')})`).join('; ');

export const changeText = ({ from, to, why }: Change): string =>
  `from "${from}" to "${to}"${why ? `: ${why}` : ', and would not say why'}`;

export const positionText = ({ answer, reason }: Position): string => answer ?? `${NO_ANSWER}: ${clip(reason, 60)}`;

export const STOP_TEXT: Record<Stop, string> = {
  agreement: 'the debaters agreed',
  stalled: 'nobody moved',
  moderator: 'the moderator ended it',
  rounds: 'that was the last round',
  'max-turns': 'another round would pass --max-turns',
  timeout: 'the time ran out',
  cancelled: 'it was cancelled',
  'no-quorum': 'fewer than two debaters were left',
};
