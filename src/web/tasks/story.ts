import type { SessionUpdate } from '../../acp/content.ts';
import { chunkText, isToolUpdate, promptText, ToolCalls } from '../../acp/updates.ts';
import { formatBytes } from '../../base/limits.ts';
import type { End, TaskEvent } from '../../tasks/task.ts';
import { fieldsOf, listOf, textOf } from '../parts/loose.ts';
import { cut } from './cutting.ts';
import { whereOf } from './wording.ts';

/** What one sheet may cost to draw, in characters of text. A line and an entry each count for more. */
const SHEET_WEIGHT = 7500;
const LINE_WEIGHT = 20;
const ENTRY_WEIGHT = 400;

const DENIALS = {
  policy: 'Denied by the policy',
  person: 'Denied',
  cap: 'Denied by the running node’s own limit',
  nobody: 'Denied, with nobody to ask',
};

export type Entry =
  | { type: 'prompt'; text: string; by: string }
  | { type: 'text' | 'thought'; text: string; message?: unknown }
  | { type: 'image'; source: string }
  | { type: 'tool'; call: Record<string, unknown>; over: boolean }
  | { type: 'plan'; steps: Record<string, unknown>[] }
  | { type: 'note'; text: string; warning: boolean }
  | End;

type Of<Type> = Extract<Entry, { type: Type }>;

/** A task's events folded into what a reader sees, in sheets of bounded size so that only a few need be drawn. */
export class Story {
  readonly sheets: Entry[][] = [[]];
  /** The number of the latest event. */
  last = 0;
  readonly #toolCalls = new ToolCalls();
  readonly #tools = new Map<unknown, Of<'tool'>>();
  /** Follow-ups that wait for the running turn, which they must not interrupt. */
  readonly queued = new Map<string, Of<'prompt'>>();
  #turn?: string;
  #plan?: Of<'plan'>;
  #transfer?: Of<'note'>;
  #latest?: Entry;
  #weight = 0;

  read(event: TaskEvent): void {
    this.last += 1;
    switch (event.type) {
      case 'update':
        this.#update(event.update);
        break;
      case 'prompt':
        this.queued.set(event.turn.id, { type: 'prompt', text: promptText(event.turn.prompt), by: event.by });
        if (this.#turn === undefined) this.#begin(event.turn.id);
        break;
      case 'begin':
        this.#begin(event.turn);
        break;
      case 'decision': {
        const { reason, allowed, by, title, answer } = event;
        if (reason === 'withdrawn' || (allowed && !by)) break;
        const where = by ? ` on ${by}` : '';
        if (answer === undefined) this.#note(`${allowed ? 'Approved' : DENIALS[reason]}${where}: ${title}`, !allowed);
        else this.#note(`${title}\n${allowed ? `Answered${where}: ${answer}` : 'No answer was given.'}`, !allowed);
        break;
      }
      case 'notice':
        this.#note(event.message, event.level === 'warning');
        break;
      case 'pooled':
        this.#note('Waiting for an agent to come free.');
        break;
      case 'placed':
        this.#note(`Sent to ${whereOf(event.on)}.`);
        break;
      case 'moved':
        if (event.error.code !== 'busy') this.#note(`Trying elsewhere: ${event.error.message}`, true);
        break;
      case 'link':
        this.#note(
          event.up ? 'The link is back.' : 'The link to the running node is down. The task goes on there.',
          !event.up,
        );
        break;
      case 'transfer':
        if (!this.#transfer || this.#latest !== this.#transfer) this.#transfer = this.#note('');
        this.#transfer.text = `${event.way === 'out' ? 'Sending the working tree' : 'Fetching the changes'}: ${formatBytes(event.bytes)}`;
        break;
      case 'end':
        this.#end(event);
        break;
    }
  }

  #begin(turn: string): void {
    const prompt = this.queued.get(turn);
    if (prompt) this.#add(prompt);
    this.queued.delete(turn);
    this.#turn = turn;
  }

  #end(end: End): void {
    // A follow-up that was cancelled before it began.
    if (this.queued.has(end.turn) && this.#turn !== undefined) {
      this.queued.delete(end.turn);
      return;
    }
    this.#begin(end.turn);
    for (const tool of this.#tools.values()) tool.over = true;
    this.#tools.clear();
    this.#turn = this.#plan = undefined;
    this.#add(end);
  }

  #update(update: SessionUpdate): void {
    const [text, thought] = [chunkText(update), chunkText(update, 'agent_thought_chunk')];
    if (text !== undefined) this.#write('text', text, update.messageId);
    else if (thought !== undefined) this.#write('thought', thought, update.messageId);
    else if (isToolUpdate(update)) {
      const call = this.#toolCalls.merge(update);
      // An agent may use an id again once that call has finished.
      const known = this.#tools.get(call.toolCallId);
      const isNew = !known || (update.sessionUpdate === 'tool_call' && hasFinished(known.call));
      if (isNew) this.#tools.set(call.toolCallId, this.#add({ type: 'tool', call, over: false }));
      else known.call = hasFinished(known.call) ? { ...known.call, ...call } : call;
    } else if (update.sessionUpdate === 'plan') {
      this.#plan ??= this.#add<Of<'plan'>>({ type: 'plan', steps: [] });
      this.#plan.steps = listOf(update.entries);
    } else if (update.sessionUpdate === 'notice') this.#note(textOf(update.title));
    else if (update.sessionUpdate === 'agent_message_chunk') this.#attachment(fieldsOf(update.content));
  }

  #attachment({ type, mimeType, data, uri }: Record<string, unknown>): void {
    const isPicture = type === 'image' && /^image\/(png|jpeg|gif|webp)$/.test(textOf(mimeType)) && textOf(data);
    if (isPicture) this.#add({ type: 'image', source: `data:${mimeType};base64,${data}` });
    else this.#note(`Attached: ${textOf(uri) || textOf(type)}`);
  }

  #write(type: 'text' | 'thought', text: string, message: unknown): void {
    const latest = this.#latest;
    let entry = latest?.type === type && latest.message === message ? latest : this.#add({ type, text: '', message });
    const [first = '', ...more] = cut(entry.text + text);
    this.#weight += weightOf(first.slice(entry.text.length));
    entry.text = first;
    for (const piece of more) {
      entry = this.#add({ type, text: piece, message });
      this.#weight += weightOf(piece);
    }
  }

  #note(text: string, warning = false): Of<'note'> {
    return this.#add({ type: 'note', text, warning });
  }

  #add<T extends Entry>(entry: T): T {
    if (this.#weight >= SHEET_WEIGHT) {
      this.sheets.push([]);
      this.#weight = 0;
    }
    this.#weight += ENTRY_WEIGHT;
    this.sheets.at(-1)?.push(entry);
    this.#latest = entry;
    return entry;
  }
}

const weightOf = (text: string) => text.length + (text.split('\n').length - 1) * LINE_WEIGHT;

export const hasFinished = ({ status }: Record<string, unknown>): boolean =>
  status === 'completed' || status === 'failed';
