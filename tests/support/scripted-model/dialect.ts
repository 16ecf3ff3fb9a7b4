import * as z from 'zod';
import type { Call, Conversation } from './script.ts';

export interface Reply {
  model?: string;
  call?: Call;
  text: AsyncIterable<string>;
}

/** The data of one server-sent event. A `type` field also names the event. */
export type StreamEvent = Record<string, unknown> | string;

/** One vendor's wire format. */
export interface Dialect {
  path: RegExp;
  read(body: unknown): Conversation;
  stream(reply: Reply): AsyncIterable<StreamEvent>;
  /** An unstreamed answer, for the formats in which agents ask for one. */
  whole?(text: string, model?: string): object;
}

/** Message content, which is a string or a list of parts, as plain text. */
export const contentText = z
  .union([z.string(), z.array(z.object({ text: z.string().optional() }))])
  .nullish()
  .transform((content) =>
    Array.isArray(content) ? content.map(({ text }) => text ?? '').join('\n') : (content ?? ''),
  );
