import { choiceOf, isSame, keyOf } from './answers.ts';
import { lastBlock } from './blocks.ts';
import type { Position, Ruling } from './schema.ts';
import { clip } from './wording.ts';

/** In characters. These bound what any one debater can make the others read. */
export const CAPS = { answer: 120, reason: 500, evidence: 160, prose: 900, note: 300, ruling: 2000 };
const MAX_EVIDENCE = 3;
/** A position comes last, so the end of a reply is what is read. */
const REPLY_CHARS = 64_000;
const FIELD_DEPTH = 20;

const ANSWER = ['answer', 'verdict'];
const ANSWER_LINE = /^[#* \t]*(?:final )?(?:answer|position|verdict)[* \t]*:(.+)$/gim;

export interface Reading<T> {
  value: T;
  /** What a repair should put right. */
  fault?: string;
  /** It has an answer, despite the fault. */
  usable?: boolean;
}

/** A field as text. One with only dots is the prompt's own example. */
function textOf(value: unknown, depth = 0): string | undefined {
  if (value === null || value === undefined || depth > FIELD_DEPTH) return undefined;
  const parts = typeof value === 'object' ? Object.values(value).map((part) => textOf(part, depth + 1)) : [value];
  const text = parts.join(' ');
  return keyOf(clip(text, CAPS.note)) === '' ? undefined : text.trim();
}

function parse(whole: string, choices: string[] | undefined, wanted = ANSWER) {
  const reply = whole.slice(-REPLY_CHARS);
  const { fields = {}, prose = reply } = lastBlock(reply, wanted) ?? {};
  const field = (chars: number, ...names: string[]) => {
    const text = names.map((name) => textOf(fields[name])).find(Boolean);
    return text && clip(text, chars);
  };
  const line = [...prose.matchAll(ANSWER_LINE)].at(-1)?.[1]?.replaceAll('**', '');
  const bare = choices && choiceOf(clip(reply, CAPS.note), choices);
  const given = field(CAPS.ruling, ...ANSWER) ?? textOf(line && clip(line, CAPS.ruling)) ?? bare;
  const answer = given && choices ? choiceOf(given, choices) : given;
  const fault = given
    ? `"answer" is not exactly one of ${JSON.stringify(choices)}`
    : 'it has no JSON block with an "answer"';
  return { reply, fields, prose, field, answer, fault };
}

/** Prose says what it thinks at the start or at the end. */
function excerpt(prose: string, chars: number): string {
  const text = clip(prose, REPLY_CHARS);
  return text.length <= chars ? text : `${clip(text, chars / 2 - 1)} ${text.slice(-chars / 2).toWellFormed()}`;
}

/** `before` is the debater's last answer. */
export function readPosition(text: string, choices?: string[], before?: string): Reading<Position> {
  const { reply, fields, prose, field, answer, fault } = parse(text, choices);
  // Cutting it short could make two different answers the same.
  if (answer === undefined || answer.length > CAPS.answer) {
    const value = { reason: excerpt(reply, CAPS.prose), evidence: [] };
    return { value, fault: answer ? `"answer" is longer than ${CAPS.answer} characters` : fault };
  }
  const evidence = [fields.evidence].flat().flatMap((item) => textOf(item) ?? []);
  const moved = before !== undefined && !isSame(before, answer);
  const value = {
    answer,
    reason: field(CAPS.reason, 'reason', 'reasons', 'reasoning') ?? excerpt(prose, CAPS.reason),
    evidence: evidence.slice(0, MAX_EVIDENCE).map((item) => clip(item, CAPS.evidence)),
    changed: moved ? field(CAPS.note, 'changed') : undefined,
  };
  if (!moved || value.changed) return { value };
  return {
    value,
    usable: true,
    fault: `your answer was ${JSON.stringify(before)}, and "changed" does not say what changed it`,
  };
}

/** Which of its two choices the moderator has. */
export type Power = 'end' | 'continue' | 'either';

export function readRuling(text: string, power: Power, choices?: string[]): Reading<Ruling> {
  const { prose, field, answer, fault } = parse(text, choices, [...ANSWER, 'focus']);
  const reasons = field(CAPS.ruling, 'reasons', 'reason', 'reasoning') ?? excerpt(prose, CAPS.ruling);
  const focus = field(CAPS.note, 'focus');
  const decision = field(CAPS.note, 'decision');
  const ends = power === 'either' ? (decision ? /^(end|stop)/i.test(decision) : !focus) : power === 'end';
  if (ends) return { value: { reasons, answer }, fault: answer ? undefined : fault };
  return { value: { reasons, focus }, fault: focus ? undefined : 'it has no JSON block with a "focus"' };
}
