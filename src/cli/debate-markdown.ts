import wrapAnsi from 'wrap-ansi';
import { MeshError } from '../base/errors.ts';
import { usageText } from '../base/figures.ts';
import { shortId } from '../base/ids.ts';
import type { Output } from '../client/client.ts';
import { changeText, debaterName, NO_ANSWER } from '../debate/wording.ts';
import { debateFacts } from './debate-report.ts';
import { oneLine, plain } from './text.ts';

type Shown = Output<'show'>;
type Round = NonNullable<Shown['rounds']>[number];

/** GitHub takes 65,536 characters in a description or a comment. */
const PAGE_CHARS = 64_000;
const REPLY_WRAPPING_CHARS = 200;
const SHORTEST_REPLY = 200;
const COLUMNS = 100;

/** Text that stays text: no markup, image or tag, and nobody is notified by a mention. */
const inline = (text: string) =>
  oneLine(text, 4000)
    .replace(/[\\`*_[\]<>|~$&]|^[#+-]|(?<=^\d+)[.)](?!\S)/g, '\\$&')
    .replace(/(?<=@|#(?=\d))/g, '\u200b');

function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

const wrapped = (text: string) => wrapAnsi(plain(text).trim(), COLUMNS, { trim: false }).replace(/ \n/g, '\n');

function fullReply(text: string, chars: number): string[] {
  if (text.trim() === '' || chars < SHORTEST_REPLY) return [];
  const start = wrapped(text.slice(0, chars));
  const isWhole = Math.max(text.length, start.length) <= chars;
  const shown = isWhole ? start : `${start.slice(0, chars).toWellFormed()}…`;
  return [`<details><summary>${isWhole ? 'Full reply' : 'Start of the reply'}</summary>`, fenced(shown), '</details>'];
}

function speech(turn: Round['turns'][number], chars: number): string[] {
  const { position, change, read, state, error, text } = turn;
  const held = position ? (position.answer ?? NO_ANSWER) : (error ?? state);
  const points = [
    ...(position?.evidence ?? []).map((item) => `Evidence: ${item}`),
    ...(change ? [`Changed ${changeText(change)}`] : []),
  ];
  return [
    `**${inline(debaterName(turn))}**${read.length > 0 ? `, having read ${inline(read.join(', '))}` : ''}: ${inline(held)}`,
    position?.reason ? `> ${inline(position.reason)}` : '',
    points.map((point) => `- ${inline(point)}`).join('\n'),
    ...fullReply(text, chars),
  ];
}

function moderation({ moderator }: Round): string[] {
  if (!moderator) return [];
  const { answer, focus, reasons, error, state } = moderator;
  const decision = answer ? `the verdict is: ${answer}` : focus && `still open: ${focus}`;
  return [
    `**Moderator**: ${inline(decision ?? error ?? (reasons ? 'no readable decision' : state))}`,
    reasons ? `> ${inline(reasons)}` : '',
  ];
}

function page(task: Shown, rounds: Round[], replyChars: number): string {
  const { title, question = title, answer, usage, id } = task;
  const facts = [...debateFacts(task), ['Spent', usageText(usage)]].filter(([, text]) => text);
  const blocks = [
    `## Debate: ${inline(title)}`,
    question.trim() === title.trim() ? '' : fenced(wrapped(question)),
    answer === undefined ? '' : `**Answer: ${inline(answer)}**`,
    facts.map(([label, text = '']) => `- **${label}:** ${inline(text)}`).join('\n'),
    ...rounds.flatMap((round) => [
      `### Round ${round.number}${round.number === 1 ? ': blind openings' : ''}`,
      ...round.turns.flatMap((turn) => speech(turn, replyChars)),
      ...moderation(round),
    ]),
    `<sub>Written by AI agents in acpmesh debate ${inline(shortId(id))}.</sub>`,
  ];
  return blocks.filter(Boolean).join('\n\n');
}

/** A debate's transcript. The full replies share whatever room the rest leaves. */
export function debateMarkdown(task: Shown): string {
  const { rounds, kind, id, peer } = task;
  if (kind !== 'debate')
    throw new MeshError(
      'usage',
      `--markdown is for debates. Print this task's answer with: acpmesh wait ${shortId(id)}`,
    );
  if (!rounds)
    throw new MeshError('unavailable', `${peer} led this debate, and has its record. Try again when it is online.`);
  const replies = rounds.flatMap(({ turns }) => turns).length;
  return page(task, rounds, (PAGE_CHARS - page(task, rounds, 0).length) / replies - REPLY_WRAPPING_CHARS);
}
