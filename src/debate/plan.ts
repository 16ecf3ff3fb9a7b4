import type { Placement } from '../tasks/task.ts';
import type { Debater, Position, Ruling, Stop } from './schema.ts';

export const PLAN_VERSION = 1;

export interface Speaker {
  on: Placement;
  /** It remembers nothing between turns. */
  stateless?: boolean;
}

export interface Seat extends Speaker {
  label: string;
  stance?: string;
  dropped?: { round: number; reason: string };
}

/** The turns that it took to get one reply. */
export interface Exchange {
  /** `session` is the key of a child task. */
  sent: { session: string; turn: string }[];
  /** Absent while it is open. `cancelled` means that the debate ran out of time or turns, or was cancelled. */
  state?: 'completed' | 'failed' | 'cancelled';
  error?: string;
}

export interface Speech extends Exchange {
  label: string;
  read: string[];
  position?: Position;
}

export interface Round {
  number: number;
  speeches: Speech[];
  /** Set once every debater has spoken. Without `stop`, only the moderator can end the debate here. */
  heard?: { stop?: Stop };
  moderation?: Exchange & { ruling?: Ruling };
}

/** A debate's terms, and all that has happened in it except the replies' full text, which its children hold. */
export interface DebatePlan {
  version: number;
  question: string;
  choices?: string[];
  maxRounds: number;
  maxTurns?: number;
  earlyStop: boolean;
  seats: Seat[];
  moderator?: Speaker & { error?: string };
  rounds: Round[];
  stopped?: Stop;
}

export const agentOf = ({ on }: Speaker): Omit<Debater, 'label'> => ({ peer: on.peer, agent: on.agent ?? '' });

export const debaterOf = (seat: Seat): Debater => ({ label: seat.label, ...agentOf(seat) });

export const remaining = ({ seats }: DebatePlan): Seat[] => seats.filter(({ dropped }) => !dropped);

export const isModerated = ({ moderator }: DebatePlan): boolean =>
  moderator !== undefined && moderator.error === undefined;

/** One debater's speeches before a round, oldest first. */
export const speechesOf = ({ rounds }: DebatePlan, label: string, before = Number.POSITIVE_INFINITY): Speech[] =>
  rounds.slice(0, before - 1).flatMap(({ speeches }) => speeches.filter((speech) => speech.label === label));

export const positionOf = (plan: DebatePlan, label: string, before?: number): Position | undefined =>
  speechesOf(plan, label, before).findLast(({ position }) => position)?.position;

/** The last answer that could be read, which a new one is compared with. */
export const answerOf = (plan: DebatePlan, label: string, before?: number): string | undefined =>
  speechesOf(plan, label, before).findLast(({ position }) => position?.answer !== undefined)?.position?.answer;

export function turnsLeft({ rounds, maxTurns = Number.POSITIVE_INFINITY }: DebatePlan): number {
  const exchanges = rounds.flatMap(({ speeches, moderation }) => [...speeches, ...(moderation ? [moderation] : [])]);
  return exchanges.reduce((left, { sent }) => left - sent.length, maxTurns);
}
