import type { ContentBlock, SessionUpdate } from './content.ts';

export const ACP_VERSION = 1;

type Chunk = 'agent_message_chunk' | 'agent_thought_chunk' | 'user_message_chunk';

export const textChunk = (text: string, kind: Chunk = 'agent_message_chunk'): SessionUpdate => ({
  sessionUpdate: kind,
  content: { type: 'text', text },
});

/** The text of an update, if it is a text chunk of this kind. */
export function chunkText(update: SessionUpdate, kind: string = 'agent_message_chunk'): string | undefined {
  const content = update.content as { type?: unknown; text?: unknown } | null | undefined;
  return update.sessionUpdate === kind && content?.type === 'text' && typeof content.text === 'string'
    ? content.text
    : undefined;
}

export function promptText(prompt: ContentBlock[]): string {
  const texts = prompt.map((block) => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return block.uri;
    return block.type === 'resource' && 'text' in block.resource ? block.resource.text : `[${block.type}]`;
  });
  return texts.join('\n');
}

function hasOnly(value: unknown, a: string, b: string, c?: string): boolean {
  for (const key in value as object) if (key !== a && key !== b && key !== c) return false;
  return true;
}

/** The text of a chunk that carries nothing else which joining it to a neighbour would lose. */
function bareText(update: SessionUpdate): string | undefined {
  const text = chunkText(update) ?? chunkText(update, 'agent_thought_chunk');
  if (text === undefined) return undefined;
  return hasOnly(update, 'sessionUpdate', 'content', 'messageId') && hasOnly(update.content, 'type', 'text')
    ? text
    : undefined;
}

/** Appends `next` to `into` if both are bare text of one message and stay under `limit` characters. */
export function mergeChunks(into: SessionUpdate, next: SessionUpdate, limit: number): boolean {
  if (into.sessionUpdate !== next.sessionUpdate || into.messageId !== next.messageId) return false;
  const [first, second] = [bareText(into), bareText(next)];
  if (first === undefined || second === undefined || first.length + second.length > limit) return false;
  (into.content as { text: string }).text = first + second;
  return true;
}

const isBlank = (value: unknown) => value == null || (typeof value === 'object' && Object.keys(value).length === 0);

/** Follows tool calls through their updates, each of which carries only what changed. */
export class ToolCalls {
  readonly #calls = new Map<unknown, Record<string, unknown>>();

  /** The call with these fields laid over what was known. A finished call is then forgotten. */
  merge<T extends Record<string, unknown>>(fields: T): T {
    const known = this.#calls.get(fields.toolCallId) ?? {};
    // OpenCode names the file of a read in an update, and then asks with empty locations and input.
    const news = Object.entries(fields).filter(([field, value]) => !(isBlank(value) && field in known));
    const call = { ...known, ...Object.fromEntries(news) };
    if (call.status === 'completed' || call.status === 'failed') this.#calls.delete(fields.toolCallId);
    else this.#calls.set(fields.toolCallId, call);
    return call as T;
  }
}

export const isToolUpdate = ({ sessionUpdate }: SessionUpdate): boolean =>
  sessionUpdate === 'tool_call' || sessionUpdate === 'tool_call_update';
