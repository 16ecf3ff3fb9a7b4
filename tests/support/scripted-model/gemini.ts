import * as z from 'zod';
import type { Dialect } from './dialect.ts';
import { type Conversation, callsOf } from './script.ts';

const part = z.object({
  text: z.string().default(''),
  functionResponse: z
    .object({ response: z.looseObject({ output: z.string().optional(), content: z.unknown().optional() }) })
    .optional(),
});

const request = z.object({
  tools: z.array(z.object({ functionDeclarations: z.array(z.object({ name: z.string() })).default([]) })).default([]),
  contents: z.array(z.object({ role: z.string().optional(), parts: z.array(part) })),
});

export const gemini: Dialect = {
  path: /:(generateContent|streamGenerateContent)$/,

  read(body) {
    const { tools, contents } = request.parse(body);
    return {
      tools: tools.flatMap((group) => group.functionDeclarations),
      entries: contents.flatMap(({ role, parts }) => (role === 'user' ? parts.map(entryOf) : [])),
    };
  },

  whole: (text) => candidate({ text }, 'STOP'),

  async *stream({ call, text }) {
    for await (const piece of text) yield candidate({ text: piece });
    const calls = callsOf(call).map(({ name, args }) => ({ functionCall: { name, args } }));
    yield candidate(call ? calls : { text: '' }, 'STOP');
  },
};

function entryOf({ text, functionResponse }: z.infer<typeof part>): Conversation['entries'][number] {
  if (!functionResponse) return { from: 'user', text };
  const { output, content } = functionResponse.response;
  return {
    from: 'tool',
    text: output ?? (typeof content === 'string' ? content : JSON.stringify(functionResponse.response)),
  };
}

function candidate(content: object, finishReason?: string): Record<string, unknown> {
  return {
    candidates: [{ index: 0, content: { role: 'model', parts: [content].flat() }, finishReason }],
    usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
  };
}
