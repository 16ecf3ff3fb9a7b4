import * as z from 'zod';

const text = z.string();
const optionalText = text.nullish();

/** What a prompt may hold. Unknown fields are stripped, so that a caller cannot pass options to an agent. */
export const ContentBlock = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text }),
  z.object({ type: z.literal('image'), data: text, mimeType: text, uri: optionalText }),
  z.object({ type: z.literal('audio'), data: text, mimeType: text }),
  z.object({
    type: z.literal('resource_link'),
    uri: text,
    name: text,
    title: optionalText,
    description: optionalText,
    mimeType: optionalText,
  }),
  z.object({
    type: z.literal('resource'),
    resource: z.union([
      z.object({ uri: text, text, mimeType: optionalText }),
      z.object({ uri: text, blob: text, mimeType: optionalText }),
    ]),
  }),
]);
export type ContentBlock = z.infer<typeof ContentBlock>;

/** Only the kind is checked: the rest of an update passes through, whatever it holds. */
export const SessionUpdate = z.looseObject({ sessionUpdate: text });
export type SessionUpdate = z.infer<typeof SessionUpdate>;

export const PermissionOption = z.looseObject({ optionId: text, kind: text, name: text.catch('') });
export type PermissionOption = z.infer<typeof PermissionOption>;

export const ToolCall = z.looseObject({
  toolCallId: text.catch(''),
  title: text.optional().catch(undefined),
  kind: text.optional().catch(undefined),
});
export type ToolCall = z.infer<typeof ToolCall>;
