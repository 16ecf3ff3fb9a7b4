import { MeshError } from '../base/errors.ts';
import type { Group, GroupDriver } from '../tasks/group.ts';
import type { Ending } from '../tasks/task.ts';
import { Briefs } from './briefs.ts';
import type { DebateConfig } from './config.ts';
import { detailsOf } from './details.ts';
import { Floor } from './floor.ts';
import { lineupNotices, moderationNotice, type Notice, roundNotice, speechNotices } from './notices.ts';
import {
  answerOf,
  type DebatePlan,
  isModerated,
  PLAN_VERSION,
  positionOf,
  type Round,
  remaining,
  type Seat,
  type Speech,
  speechesOf,
} from './plan.ts';
import { readingList, shuffled } from './reading-order.ts';
import { readPosition, readRuling } from './replies.ts';
import type { DebateDetails, Stop } from './schema.ts';
import { QUORUM, resultOf, roundCost, standings, stopAfter, tallyOf } from './scoring.ts';
import { STOP_TEXT, tallyText } from './wording.ts';

/**
 * Leads one debate. Each step changes the plan and tells of it in one transaction, and does nothing
 * if the plan shows it done, so that a restart repeats neither a turn nor a notice.
 */
class Debate {
  readonly #group: Group<DebatePlan>;
  readonly #plan: DebatePlan;
  readonly #floor: Floor;
  readonly #briefs: Briefs;

  constructor(group: Group<DebatePlan>, config: DebateConfig) {
    const question = group.turn.prompt.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n');
    this.#group = group;
    this.#plan = group.plan;
    this.#floor = new Floor(group, config);
    this.#briefs = new Briefs(group.plan, question, config.prompts);
  }

  async run(): Promise<Ending> {
    try {
      if (this.#plan.rounds.length === 0) this.#commit(...lineupNotices(this.#plan));
      void this.#group.confirm([]);
      return this.#conclude(await this.#debate());
    } finally {
      this.#floor.close();
    }
  }

  async #debate(): Promise<Stop> {
    const plan = this.#plan;
    if (plan.rounds.length === 0 && remaining(plan).length < QUORUM) return 'no-quorum';
    for (let round = plan.rounds.at(-1) ?? this.#open(); ; round = this.#open()) {
      await Promise.all(plan.seats.map((seat) => this.#hear(seat, round)));
      const cut = round.speeches.some(({ state }) => state === 'cancelled') ? this.#floor.closed : undefined;
      round.heard ??= { stop: cut ?? stopAfter(plan, round) };
      const { stop } = round.heard;
      if (cut || stop === 'no-quorum') return cut ?? 'no-quorum';

      await this.#moderate(round);
      const { state, ruling } = round.moderation ?? {};
      if (state === 'cancelled' && this.#floor.closed) return this.#floor.closed;
      const reason = stop ?? (ruling?.answer === undefined ? this.#floor.closed : 'moderator');
      if (reason) return reason;
    }
  }

  #open(): Round {
    const plan = this.#plan;
    const number = plan.rounds.length + 1;
    const labels = remaining(plan).map(({ label }) => label);
    const speeches = labels.map((label): Speech => {
      return { label, read: number > 1 ? readingList(label, labels, `${this.#group.id}/${number}`) : [], sent: [] };
    });
    const round = { number, speeches };
    plan.rounds.push(round);
    this.#commit(roundNotice(plan, round));
    return round;
  }

  async #hear(seat: Seat, round: Round): Promise<void> {
    const plan = this.#plan;
    const { label } = seat;
    const speech = round.speeches.find((one) => one.label === label);
    if (!speech || speech.state) return;
    const earlier = positionOf(plan, label, round.number);
    const { value: position, ...ending } = await this.#floor.ask({
      speaker: seat,
      exchange: speech,
      name: `${label}${round.number}`,
      session: speechesOf(plan, label, round.number).at(-1)?.sent.at(-1)?.session,
      brief: this.#briefs.debater(seat, round.number, speech.read),
      read: (text) => readPosition(text, plan.choices, answerOf(plan, label, round.number)),
      // One that ignored its last repair would ignore the next.
      repair: !earlier || earlier.answer !== undefined,
      reserve: Number(isModerated(plan)),
    });
    Object.assign(speech, ending, { position });
    if (ending.error) seat.dropped = { round: round.number, reason: ending.error };
    this.#commit(...speechNotices(plan, round, seat, speech));
  }

  async #moderate(round: Round): Promise<void> {
    const plan = this.#plan;
    const { moderator } = plan;
    if (!moderator || !isModerated(plan) || round.moderation?.state) return;
    round.moderation ??= { sent: [] };
    const name = `moderator${round.number}`;
    const power = round.heard?.stop ? 'end' : plan.earlyStop ? 'either' : 'continue';
    const labels = remaining(plan).map(({ label }) => label);
    const { value: ruling, ...ending } = await this.#floor.ask({
      speaker: moderator,
      exchange: round.moderation,
      name,
      brief: this.#briefs.moderator(round, shuffled(labels, `${this.#group.id}/${name}`), power),
      read: (text) => readRuling(text, power, plan.choices),
      repair: true,
      reserve: power === 'end' ? 0 : roundCost(plan),
    });
    Object.assign(round.moderation, ending, { ruling });
    moderator.error = ending.error;
    for (const { session } of round.moderation.sent) this.#group.tasks.release(this.#group.childId(session));
    this.#commit(moderationNotice(plan, round));
  }

  #conclude(stopped: Stop): Ending {
    const plan = this.#plan;
    const { outcome, answer } = resultOf(plan, stopped);
    plan.stopped = stopped;
    this.#commit({ level: 'info', message: `Stopped, because ${STOP_TEXT[stopped]}.` });
    // With fixed choices, a script must never be handed anything else.
    if (answer !== undefined) this.#group.say(answer);
    else if (outcome === 'split' && !plan.choices) this.#group.say(`Split: ${tallyText(tallyOf(standings(plan)))}`);

    if (stopped === 'timeout')
      return {
        state: 'failed',
        error: { code: 'timeout', message: 'The debate did not finish within its time limit.' },
      };
    if (outcome !== 'no-quorum') return { state: 'completed', stopReason: 'end_turn' };
    const message = 'A debate needs two debaters. Check them with "acpmesh agents", or name others with --with.';
    return { state: 'failed', error: { code: 'no_quorum', message } };
  }

  #commit(...notices: Notice[]): void {
    this.#group.save(this.#plan);
    for (const notice of notices) this.#group.record({ type: 'notice', ...notice });
  }
}

export const debateDriver = (config: { debate: DebateConfig }): GroupDriver<DebatePlan, Partial<DebateDetails>> => ({
  async run(group) {
    if (group.plan.version === PLAN_VERSION) return new Debate(group, config.debate).run();
    throw new MeshError('version_mismatch', 'Another version of acpmesh began this debate. Start it again.');
  },
  details: (tasks, id, plan, withText) => (plan.version === PLAN_VERSION ? detailsOf(tasks, id, plan, withText) : {}),
});
