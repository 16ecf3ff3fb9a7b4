import * as z from 'zod';
import { contentText, type Dialect } from './dialect.ts';
import { callsOf, newId } from './script.ts';

const request = z.object({
  tools: z.array(z.object({ function: z.object({ name: z.string() }) })).default([]),
  messages: z.array(z.object({ role: z.string(), content: contentText })),
});

const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };

export const openaiChat: Dialect = {
  path: /\/chat\/completions$/,

  read(body) {
    const { tools, messages } = request.parse(body);
    return {
      tools: tools.map((tool) => tool.function),
      entries: messages.flatMap(({ role, content }) =>
        role === 'user' || role === 'tool' ? [{ from: role, text: content }] : [],
      ),
    };
  },

  whole(content, model) {
    const choice = { index: 0, message: { role: 'assistant', content }, finish_reason: 'stop' };
    return { id: newId('chat'), object: 'chat.completion', created: 0, model, choices: [choice], usage };
  },

  async *stream({ model, call, text }) {
    const head = { id: newId('chat'), object: 'chat.completion.chunk', created: 0, model };
    const chunk = (delta: object, reason: string | null = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason: reason }],
    });
    yield chunk({ role: 'assistant' });
    for (const [index, { id, name, args }] of callsOf(call).entries()) {
      const invocation = { name, arguments: JSON.stringify(args) };
      yield chunk({ tool_calls: [{ index, id, type: 'function', function: invocation }] });
    }
    for await (const content of text) yield chunk({ content });
    yield { ...chunk({}, call ? 'tool_calls' : 'stop'), usage };
    yield '[DONE]';
  },
};
