import { answersOf, childIdOf } from '../tasks/group.ts';
import type { Tasks } from '../tasks/tasks.ts';
import { agentOf, type DebatePlan, debaterOf, type Exchange } from './plan.ts';
import type { DebateDetails } from './schema.ts';
import { changeOf, changesOf, resultOf, standings, tallyOf } from './scoring.ts';

/** The whole record must fit in one message between nodes. */
const REPLY_CHARS = 50_000;

const capped = (text: string) => (text.length > REPLY_CHARS ? `${text.slice(0, REPLY_CHARS).toWellFormed()}…` : text);

/** Leaves out those who have not spoken. */
const givenTally: typeof tallyOf = (votes) => tallyOf(votes.filter(({ position }) => position));

/** The plan, joined with what its children hold. */
export function detailsOf(tasks: Tasks, id: string, plan: DebatePlan, withText: boolean): DebateDetails {
  const children = withText ? tasks.children(id) : [];
  // Turns' ids are unique within a debate.
  const replies = new Map(children.flatMap(({ task }) => [...answersOf(tasks.journal, task.id)]));
  const spoken = ({ sent, state, error }: Exchange) => {
    const last = sent.at(-1);
    const task = last && childIdOf(id, last.session);
    const child = task === undefined ? undefined : tasks.journal.find(task);
    const text = sent.flatMap(({ turn }) => capped(replies.get(turn) ?? '') || []).join('\n\n');
    return { task, state: state ?? (child?.pending[0] ? child.task.state : 'queued'), text, asked: sent.length, error };
  };

  const rounds = plan.rounds.map(({ number, speeches, moderation }) => ({
    number,
    focus: plan.rounds[number - 2]?.moderation?.ruling?.focus,
    turns: plan.seats.flatMap((seat) => {
      const speech = speeches.find(({ label }) => label === seat.label);
      if (!speech) return [];
      const { read, position } = speech;
      return { ...debaterOf(seat), ...spoken(speech), read, position, change: changeOf(plan, number, speech) };
    }),
    tally: givenTally(speeches),
    moderator: moderation && { ...spoken(moderation), ...moderation.ruling },
  }));
  const { question, choices, maxRounds, seats, moderator, stopped } = plan;
  return {
    question,
    choices,
    maxRounds,
    ...(stopped ? resultOf(plan, stopped) : { dissent: [] }),
    tally: { opening: rounds[0]?.tally ?? [], final: givenTally(standings(plan)) },
    switches: changesOf(plan),
    dropped: seats.flatMap((seat) => (seat.dropped ? { ...debaterOf(seat), ...seat.dropped } : [])),
    debaters: seats.map((seat) => ({ ...debaterOf(seat), stance: seat.stance })),
    moderator: moderator && { ...agentOf(moderator), error: moderator.error },
    rounds,
  };
}
