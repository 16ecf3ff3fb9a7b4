import * as z from 'zod';
import { Id, Name, TaskState } from '../tasks/task.ts';

export const MAX_DEBATERS = 12;
export const MAX_ROUNDS = 10;

const text = z.string();
const Label = Name.describe('The letter by which the others know this debater');
const Agent = z.object({ peer: Name, agent: Name });
const Debater = Agent.extend({ label: Label });
export type Debater = z.infer<typeof Debater>;

/** What a reply comes to. It is all that the other debaters and the moderator read of it. */
export const Position = z.object({
  answer: text.optional().describe('Absent if none could be read. `reason` is then the prose'),
  reason: text,
  evidence: z.array(text),
  changed: text.optional().describe('What the debater says changed its answer'),
});
export type Position = z.infer<typeof Position>;

export const Ruling = z.object({
  reasons: text.describe('The prose, if nothing else could be read'),
  answer: text.optional().describe('The verdict'),
  focus: text.optional().describe('The disagreement that is still open'),
});
export type Ruling = z.infer<typeof Ruling>;

const Change = z.object({ from: text, to: text, why: text.optional().describe('Absent if it would not say') });
export type Change = z.infer<typeof Change>;

const Tally = z
  .array(z.object({ answer: text.optional().describe('Absent for those with no readable answer'), by: z.array(Label) }))
  .describe('Most held first');
export type Tally = z.infer<typeof Tally>;

export const Stop = z.enum([
  'agreement',
  'stalled',
  'moderator',
  'rounds',
  'max-turns',
  'timeout',
  'cancelled',
  'no-quorum',
]);
export type Stop = z.infer<typeof Stop>;

const Spoken = z.object({
  task: Id.optional().describe('The child task that holds every prompt, tool call and reply'),
  state: TaskState,
  text: text.describe('The reply so far, and any that it was asked for again'),
  asked: z.int().describe('The turns that it took'),
  error: text.optional(),
});

const DebateRound = z.object({
  number: z.int(),
  focus: text.optional().describe('What the moderator asked this round to settle'),
  turns: z.array(
    Debater.extend({
      ...Spoken.shape,
      read: z.array(Label).describe('Whose positions it was shown, in that order'),
      position: Position.optional(),
      change: Change.optional(),
    }),
  ),
  tally: Tally.describe('Of the positions given in this round so far'),
  moderator: Spoken.extend(Ruling.partial().shape).optional(),
});

/** What is known once a debate has stopped. */
export const Result = z.object({
  outcome: z.enum(['consensus', 'verdict', 'majority', 'split', 'no-quorum']),
  stopped: Stop,
  headline: text.describe('The outcome in a sentence'),
  answer: text.optional().describe('Absent for a split, and without a quorum'),
  reasons: text.optional(),
  dissent: z.array(
    Debater.extend({
      position: text,
      reason: text.optional(),
      unreadable: z.boolean().optional().describe('`position` is its prose'),
    }),
  ),
});
export type Result = z.infer<typeof Result>;

/** What a debate adds to its task, at any time. */
export const DebateDetails = Result.partial().extend({
  question: text.describe('Its first 4,000 characters'),
  choices: z.array(text).optional(),
  maxRounds: z.int(),
  debaters: z.array(Debater.extend({ stance: text.optional() })),
  moderator: Agent.extend({ error: text.optional() }).optional(),
  rounds: z.array(DebateRound),
  tally: z.object({ opening: Tally, final: Tally.describe('Of the latest positions of those who remain') }),
  switches: z.array(Debater.extend({ round: z.int(), ...Change.shape })),
  dissent: Result.shape.dissent,
  dropped: z.array(Debater.extend({ round: z.int(), reason: text })),
});
export type DebateDetails = z.infer<typeof DebateDetails>;
