import type { ModelMessage } from 'ai';
import { CHARS_PER_TOKEN, plainText, tailStart, userSays } from './history.ts';
import type { Model } from './model/model.ts';
import { cut } from './tool.ts';

/** Shares of the context window. */
export const COMPACT_AT = 0.8;
const KEPT = 0.2;
const SUMMARISED = 0.6;
const SUMMARY = 0.15;

const INSTRUCTIONS = `You write the notes from which an agent will carry on a conversation that it can no longer see.
Keep what the user asked for and ruled out, decisions with their reasons, the files read and changed, commands with
their outcomes, the skills loaded, and what is left to do. Keep names, paths and errors exact. Be brief.`;

/**
 * Replaces older messages with the model's summary of them, in place. The turn's own `prompt` is kept word for
 * word. Returns false if there is nothing to gain.
 */
export async function compact(
  messages: ModelMessage[],
  prompt: ModelMessage | undefined,
  model: Model,
  signal: AbortSignal,
  window = model.window,
): Promise<boolean> {
  const chars = (share: number) => Math.floor(window * share * CHARS_PER_TOKEN);
  const older = messages.slice(0, prompt ? tailStart(messages, window * KEPT) : undefined);
  if (older.every((message) => message === prompt)) return false;
  // Each message is cut before the whole is, so that a few long outputs do not push out all the rest.
  const each = Math.max(1000, chars(SUMMARISED) / older.length);
  const lines = older.map((one) => `${one.role}: ${cut(plainText(one), one.role === 'user' ? chars(KEPT) : each)}`);
  const transcript = userSays(`${cut(lines.join('\n\n'), chars(SUMMARISED))}\n\nWrite the notes now.`);
  const { text } = await model.step({ system: INSTRUCTIONS, messages: [transcript], tools: [], signal });
  if (text.trim() === '') throw new Error('The model gave no summary of the conversation, which is too long to go on.');
  const summary = userSays(`Notes on the conversation so far, which was shortened:\n\n${cut(text, chars(SUMMARY))}`);
  messages.splice(0, older.length, summary, ...older.filter((message) => message === prompt));
  return true;
}
