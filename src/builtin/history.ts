// Pure functions of a conversation's messages.
import type { ModelMessage, ToolResultPart, UserContent } from 'ai';
import type { ContentBlock, SessionUpdate } from '../acp/content.ts';
import { textChunk } from '../acp/updates.ts';
import { MeshError } from '../base/errors.ts';
import type { ToolOutput } from './tool.ts';

/** On the low side, since code and other scripts take more tokens than English. */
export const CHARS_PER_TOKEN = 3;
const IMAGE_TOKENS = 1500;

type Part = Exclude<ModelMessage['content'], string>[number];

const partsOf = ({ content }: ModelMessage): Part[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

export const userSays = (text: string): ModelMessage => ({ role: 'user', content: text });

export function contentOf(prompt: ContentBlock[], takesImages: boolean): Exclude<UserContent, string> {
  return prompt.map((block) => {
    if (block.type === 'text') return block;
    if (block.type === 'resource_link') return { type: 'text', text: block.uri };
    if (block.type === 'resource' && 'text' in block.resource)
      return { type: 'text', text: `${block.resource.uri}:\n${block.resource.text}` };
    if (block.type === 'image' && takesImages) return imagePart(block);
    throw new MeshError(
      'usage',
      `This model does not take ${block.type === 'resource' ? 'binary' : block.type} content.`,
    );
  });
}

/** The SDK downloads an image whose data reads as an address, so the data is made to be base64 and nothing else. */
export const imagePart = ({ data, mimeType }: { data: string; mimeType: string }) =>
  ({ type: 'image', image: Buffer.from(data, 'base64').toString('base64'), mediaType: mimeType }) as const;

export const resultPart = (
  { toolCallId, toolName }: { toolCallId: string; toolName: string },
  { text, failed }: ToolOutput,
): ToolResultPart => ({
  type: 'tool-result',
  toolCallId,
  toolName,
  output: { type: failed ? 'error-text' : 'text', value: text },
});

/** Providers refuse a call that has no result, which is what a killed process leaves. */
export function mended(messages: ModelMessage[]): ModelMessage[] {
  const last = messages.at(-1);
  const calls = last ? partsOf(last).filter((part) => part.type === 'tool-call') : [];
  const lost = { text: 'The agent was stopped during this call. It may or may not have taken effect.', failed: true };
  return calls.length === 0
    ? messages
    : [...messages, { role: 'tool', content: calls.map((call) => resultPart(call, lost)) }];
}

function textOf(part: Part): string {
  if (part.type === 'text') return part.text;
  if (part.type === 'tool-call') return `${part.toolName}(${JSON.stringify(part.input)})`;
  if (part.type === 'tool-result' && 'value' in part.output) return String(part.output.value);
  return `[${part.type}]`;
}

export const plainText = (message: ModelMessage): string => partsOf(message).map(textOf).join('\n');

export const tokensIn = (messages: ModelMessage[]): number =>
  messages
    .flatMap(partsOf)
    .reduce((sum, part) => sum + (part.type === 'image' ? IMAGE_TOKENS : textOf(part).length / CHARS_PER_TOKEN + 4), 0);

/** Where the newest messages that fit in `tokens` begin. A result is never parted from its call. */
export function tailStart(messages: ModelMessage[], tokens: number): number {
  let start = messages.length;
  for (let [at, size] = [start - 1, 0]; at > 0; at--) {
    size += tokensIn(messages.slice(at, at + 1));
    if (size > tokens) break;
    if (messages[at]?.role !== 'tool') start = at;
  }
  return start;
}

/** The conversation as an editor shows it when it loads a session. */
export function replay(messages: ModelMessage[]): SessionUpdate[] {
  return messages.flatMap((message, at) =>
    partsOf(message).flatMap((part, index): SessionUpdate | [] => {
      if (part.type === 'text')
        return textChunk(part.text, message.role === 'user' ? 'user_message_chunk' : 'agent_message_chunk');
      if (part.type !== 'tool-result') return [];
      return {
        sessionUpdate: 'tool_call',
        toolCallId: `replay-${at}-${index}`,
        title: part.toolName,
        status: part.output.type === 'text' ? 'completed' : 'failed',
        content: [{ type: 'content', content: { type: 'text', text: textOf(part) } }],
      };
    }),
  );
}
