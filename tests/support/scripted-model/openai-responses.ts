import * as z from 'zod';
import { contentText, type Dialect } from './dialect.ts';
import { type Call, type Conversation, newId, type Tool } from './script.ts';

const offered = z.object({
  type: z.string(),
  name: z.string().optional(),
  tools: z.array(z.object({ name: z.string() })).optional(),
});

const request = z.object({
  tools: z.array(offered).default([]),
  input: z.array(
    z.object({ type: z.string().optional(), role: z.string().optional(), content: contentText, output: contentText }),
  ),
});

const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };

export const openaiResponses: Dialect = {
  path: /\/responses$/,

  read(body) {
    const { tools, input } = request.parse(body);
    return {
      tools: tools.flatMap(toolsIn),
      entries: input.flatMap(({ type, role, content, output }): Conversation['entries'] => {
        if (role === 'user') return [{ from: 'user', text: content }];
        return type?.endsWith('call_output') ? [{ from: 'tool', text: output }] : [];
      }),
    };
  },

  async *stream({ model, call, text }) {
    const response = { id: newId('resp'), object: 'response', created_at: 0, model };
    const id = newId('item');
    const opened = call ? { id, ...callItem(call) } : { id, type: 'message', role: 'assistant', content: [] };
    yield { type: 'response.created', response };
    yield { type: 'response.output_item.added', output_index: 0, item: opened };

    let answer = '';
    for await (const delta of text) {
      answer += delta;
      yield { type: 'response.output_text.delta', item_id: id, output_index: 0, content_index: 0, delta };
    }

    const content = call ? undefined : [{ type: 'output_text', text: answer, annotations: [] }];
    const item = { ...opened, content, status: 'completed' };
    yield { type: 'response.output_item.done', output_index: 0, item };
    yield { type: 'response.completed', response: { ...response, status: 'completed', output: [item], usage } };
  },
};

function toolsIn({ type, name, tools }: z.infer<typeof offered>): Tool[] {
  if (tools) return tools.map((tool) => ({ name: tool.name, namespace: name }));
  return [{ name: name ?? type, freeform: type === 'custom' }];
}

function callItem({ id, name, namespace, freeform, args }: Call): object {
  const target = { call_id: id, name, namespace };
  return freeform
    ? { ...target, type: 'custom_tool_call', input: args }
    : { ...target, type: 'function_call', arguments: JSON.stringify(args) };
}
