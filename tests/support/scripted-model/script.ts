import { randomUUID } from 'node:crypto';

export interface Tool {
  name: string;
  namespace?: string;
  /** Takes raw text, so its CALL line carries a JSON string. */
  freeform?: boolean;
}

export interface Call extends Tool {
  id: string;
  args: unknown;
  /** More calls in the same step. */
  beside?: Call[];
}

/** A request to a model, reduced to what the script needs from any vendor's format. */
export interface Conversation {
  tools: Tool[];
  entries: { from: 'user' | 'tool'; text: string }[];
}

export interface Failure {
  status: number;
  headers?: Record<string, string>;
  /** Fields to set in the body's `error` object. */
  error?: object;
}

export type Step =
  { kind: 'text'; chunks: string[]; pauseMs?: number } | { kind: 'call'; call: Call } | ({ kind: 'failure' } & Failure);

const MARKER = /^(SAY|CALL|WITH|SLOW|TOOLS|HISTORY|FAIL)(?: +(.*))?$/gm;

export const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll('-', '')}`;

/**
 * Chooses the model's next step from the last line of the user's that starts with a marker.
 *
 * - `SAY text` answers with the text.
 * - `CALL name json` calls the tool of that name, or else one whose name contains it. The CALL lines of one
 *   prompt run in order, one a step, and the answer is a `RESULT output` line for each.
 * - `WITH name json` is a call in the same step as the line before. Not for OpenAI's Responses API.
 * - `SLOW n` streams n ticks, a second apart.
 * - `TOOLS` lists the tools on offer.
 * - `HISTORY` lists the conversation's marker lines.
 * - `FAIL status [json]` fails the request. The JSON may give `headers` and `error`.
 */
export function nextStep({ tools, entries }: Conversation): Step {
  const markers = entries.map(({ from, text }) => (from === 'user' ? [...text.matchAll(MARKER)] : []));
  // The last user entry may be one that the agent added, so the prompt is the last one with a marker.
  const at = markers.findLastIndex((found) => found.length > 0);
  const prompt = markers[at];
  // Requests for a title or a summary quote the prompt, but offer no tools.
  if (!prompt || tools.length === 0) return say('ok');

  const [, verb, rest = ''] = prompt.at(-1) ?? [];
  switch (verb) {
    case 'SAY':
      return say(rest);
    case 'TOOLS':
      return say(tools.map(({ name }) => name).join(' '));
    case 'HISTORY':
      return say(markers.flatMap((found) => found.map(([line]) => line)).join(' | '));
    case 'SLOW':
      return { kind: 'text', chunks: Array.from({ length: Number(rest) }, (_, i) => `tick ${i + 1} `), pauseMs: 1000 };
    case 'FAIL': {
      const [status, details] = wordAndJson(rest);
      return { ...(details as Partial<Failure>), kind: 'failure', status: Number(status) };
    }
    default: {
      const results = entries.slice(at).filter(({ from }) => from === 'tool');
      const pending = prompt.filter(([, verb]) => verb === 'CALL' || verb === 'WITH').slice(results.length);
      const next = pending.findIndex(([, verb], i) => i > 0 && verb === 'CALL');
      const [first, ...beside] = pending
        .slice(0, next < 0 ? undefined : next)
        .map(([, , line = '']) => call(line, tools));
      if (first?.kind === 'call') first.call.beside = beside.flatMap((step) => (step.kind === 'call' ? step.call : []));
      return first ?? say(results.map(({ text }) => `RESULT ${text}`).join('\n'));
    }
  }
}

export const callsOf = (call?: Call): Call[] => (call ? [call, ...(call.beside ?? [])] : []);

function say(text: string): Step {
  return { kind: 'text', chunks: [text] };
}

function call(line: string, tools: Tool[]): Step {
  const [wanted, args] = wordAndJson(line);
  const tool = tools.find(({ name }) => name === wanted) ?? tools.find(({ name }) => name.includes(wanted));
  return tool ? { kind: 'call', call: { ...tool, id: newId('call'), args } } : say(`NO_TOOL ${wanted}`);
}

function wordAndJson(line: string): [string, unknown] {
  const [word = ''] = line.split(' ', 1);
  return [word, JSON.parse(line.slice(word.length).trim() || '{}')];
}
