import * as z from 'zod';
import { contentText, type Dialect } from './dialect.ts';
import { type Conversation, callsOf, newId } from './script.ts';

const block = z.object({ type: z.string(), text: z.string().default(''), content: contentText });

const request = z.object({
  tools: z.array(z.object({ name: z.string() })).default([]),
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(block)]) })),
});

export const anthropic: Dialect = {
  path: /\/messages$/,

  read(body) {
    const { tools, messages } = request.parse(body);
    const entries = messages.flatMap(({ role, content }): Conversation['entries'] => {
      if (role !== 'user') return [];
      if (typeof content === 'string') return [{ from: 'user', text: content }];
      return content.map((part) =>
        part.type === 'tool_result' ? { from: 'tool', text: part.content } : { from: 'user', text: part.text },
      );
    });
    return { tools, entries };
  },

  whole: (text, model) => ({ ...emptyMessage(model), content: [{ type: 'text', text }], stop_reason: 'end_turn' }),

  async *stream({ model, call, text }) {
    const grow = (index: number, delta: object) => ({ type: 'content_block_delta', index, delta });
    yield { type: 'message_start', message: emptyMessage(model) };
    for (const [index, one] of (call ? callsOf(call) : [undefined]).entries()) {
      const opened = one ? { type: 'tool_use', id: one.id, name: one.name, input: {} } : { type: 'text', text: '' };
      yield { type: 'content_block_start', index, content_block: opened };
      if (one) yield grow(index, { type: 'input_json_delta', partial_json: JSON.stringify(one.args) });
      else for await (const piece of text) yield grow(index, { type: 'text_delta', text: piece });
      yield { type: 'content_block_stop', index };
    }
    yield {
      type: 'message_delta',
      delta: { stop_reason: call ? 'tool_use' : 'end_turn' },
      usage: { output_tokens: 1 },
    };
    yield { type: 'message_stop' };
  },
};

function emptyMessage(model?: string): object {
  const usage = { input_tokens: 1, output_tokens: 1 };
  return { id: newId('msg'), type: 'message', role: 'assistant', model, content: [], stop_reason: null, usage };
}
