import { ArrowRight, Gavel, Repeat2 } from 'lucide-preact';
import type { Debater, Tally } from '../../debate/schema.ts';
import { agentName, debaterName, NO_ANSWER, STOP_TEXT } from '../../debate/wording.ts';
import type { Shown } from '../live/node.ts';
import { taskHref } from '../live/route.ts';
import { Fold } from '../parts/fold.tsx';
import { Markdown } from '../parts/markdown.tsx';
import { Problem, State } from '../parts/states.tsx';

type Round = NonNullable<Shown['rounds']>[number];
/** The class that colours an answer, which is the same wherever that answer is held. */
type Hue = (answer: string | undefined) => string;

const HUES = 5;
const OUTCOMES = {
  consensus: 'Consensus',
  verdict: 'Verdict',
  majority: 'Majority',
  split: 'Split',
  'no-quorum': 'No quorum',
};

function huesOf({ answer, rounds = [] }: Shown): Hue {
  const plainly = (text: string) => text.trim().toLowerCase();
  const held = rounds.flatMap(({ tally }) => tally.flatMap((one) => one.answer ?? []));
  const answers = [...new Set([answer ?? [], held].flat().map(plainly))];
  return (given) =>
    given && answers.includes(plainly(given)) ? `hue-${answers.indexOf(plainly(given)) % HUES}` : 'idle';
}

const Answer = ({ text, hue }: { text?: string; hue: Hue }) => (
  <span class={`tag answer ${hue(text)}`}>{text ?? NO_ANSWER}</span>
);

const Who = ({ debater }: { debater: Debater }) => (
  <>
    <span class="letter">{debater.label}</span>
    <span class="clip">{agentName(debater)}</span>
  </>
);

function Votes({ tally, hue }: { tally: Tally; hue: Hue }) {
  return (
    <span
      class="votes"
      role="img"
      aria-label={
        tally.map(({ answer = NO_ANSWER, by }) => `${by.length} for ${answer}`).join(', ') || 'No positions yet'
      }
    >
      {tally.flatMap(({ answer, by }) => by.map((label) => <i key={label} class={hue(answer)} title={answer} />))}
    </span>
  );
}

function Turn({ turn, hue }: { turn: Round['turns'][number]; hue: Hue }) {
  const { position, change, task, state, error, text } = turn;
  return (
    <article class="card turn">
      <div class="row wrap turn-head">
        {' '}
        <h3>
          {task ? (
            <a href={taskHref(task)}>
              <Who debater={turn} />
            </a>
          ) : (
            <Who debater={turn} />
          )}
        </h3>
        <div class="row wrap held">
          {change && (
            <>
              <del>
                <Answer text={change.from} hue={hue} />
              </del>
              <ArrowRight size={14} class="muted" role="img" aria-label="changed to" />
            </>
          )}
          {position ? <Answer text={position.answer} hue={hue} /> : <State state={state} />}
        </div>
      </div>
      {position?.reason && <p>{position.reason}</p>}
      {change && (
        <p class="why">
          <Repeat2 size={15} />{' '}
          <span>
            <b>Changed its mind.</b> {change.why ?? 'It would not say why.'}
          </span>
        </p>
      )}
      <Problem tone="warn" text={error} />
      {text && (
        <Fold class="tool flush" summary={position?.evidence.length ? 'Evidence and full reply' : 'Full reply'}>
          <div class="markdown">
            <ul>
              {position?.evidence.map((item) => (
                <li key={item}>{item}</li>
              ))}
            </ul>
          </div>
          <Markdown text={text} />
        </Fold>
      )}
    </article>
  );
}

function Moderation({ ruling, name }: { ruling: NonNullable<Round['moderator']>; name?: string }) {
  const { answer, focus, reasons, error, state, task } = ruling;
  const title = (
    <>
      <Gavel size={15} /> <span class="clip">Moderator, {name}</span>
    </>
  );
  return (
    <article class="turn moderation">
      <h3>{task ? <a href={taskHref(task)}>{title}</a> : title}</h3>
      {reasons ? <p class="muted">{reasons}</p> : <State state={state} />}
      {(answer ?? focus) && (
        <p>
          <b>{answer ? 'Verdict:' : 'Still open:'}</b> {answer ?? focus}
        </p>
      )}
      <Problem tone="warn" text={error} />
    </article>
  );
}

function Outcome({ task, hue }: { task: Shown; hue: Hue }) {
  const { outcome, answer, headline, reasons, stopped, rounds = [], maxRounds, dissent = [] } = task;
  if (!outcome)
    return (
      <p class="working muted">
        Round {Math.max(1, rounds.length)} of at most {maxRounds}
      </p>
    );
  return (
    <div class="card outcome">
      <section class="stack tight">
        <h2 class="label">{OUTCOMES[outcome]}</h2>
        {answer && <p class="final">{answer}</p>}
        {reasons && <p>{reasons}</p>}
        <p class="muted">
          {headline} {stopped && `It stopped in round ${rounds.length} of ${maxRounds}, because ${STOP_TEXT[stopped]}.`}
        </p>
      </section>
      <section class="stack tight">
        <h2 class="label">Dissent</h2>
        {dissent.length === 0 && <p class="muted">None.</p>}
        {dissent.map((one) => (
          <div key={one.label} class="stack tight">
            <p class="row wrap">
              <Who debater={one} /> <Answer text={one.unreadable ? undefined : one.position} hue={hue} />
            </p>
            <p>{one.unreadable ? one.position : one.reason}</p>
          </div>
        ))}
      </section>
    </div>
  );
}

export function Debate({ task, rounds }: { task: Shown; rounds: Round[] }) {
  const { question, title, debaters = [], dropped = [], moderator } = task;
  const hue = huesOf(task);
  return (
    <>
      {question?.trim() !== title.trim() && <p class="prompt kept">{question}</p>}
      <Problem text={task.outcome ? undefined : task.error?.message} />
      <Outcome task={task} hue={hue} />
      {debaters.map(
        (one) =>
          one.stance && (
            <p key={one.label} class="muted">
              {debaterName(one)} was told to argue: {one.stance}
            </p>
          ),
      )}
      {dropped.map((one) => (
        <Problem
          key={one.label}
          tone="warn"
          text={`${debaterName(one)} dropped out in round ${one.round}: ${one.reason}`}
        />
      ))}
      <div class="rounds" style={{ '--rows': debaters.length + 2 }}>
        {rounds.map((round) => (
          <section key={round.number} class="round">
            <div class="row">
              <h2 class="grow">
                Round {round.number} {round.number === 1 && <span class="muted">Blind openings</span>}
              </h2>
              <Votes tally={round.tally} hue={hue} />
            </div>
            {debaters.map(({ label }) => {
              const turn = round.turns.find((one) => one.label === label);
              return turn ? <Turn key={label} turn={turn} hue={hue} /> : <div key={label} />;
            })}
            {round.moderator && <Moderation ruling={round.moderator} name={moderator && agentName(moderator)} />}
          </section>
        ))}
      </div>
    </>
  );
}
