import * as z from 'zod';

/** What an agent asks a person. In ACP it travels as an elicitation: a form with one text field. */
export const Question = z.object({
  text: z.string().max(20_000),
  choices: z.array(z.string().max(1000)).min(1).max(50).optional(),
});
export type Question = z.infer<typeof Question>;

export const ELICIT = 'elicitation/create';

export const formOf = (sessionId: string, { text, choices }: Question) => ({
  sessionId,
  mode: 'form',
  message: text,
  requestedSchema: {
    type: 'object',
    properties: { answer: { type: 'string', title: 'Answer', enum: choices } },
    required: ['answer'],
  },
});

/** Reads what `formOf` made. */
export const Form = z
  .object({
    sessionId: z.string(),
    message: Question.shape.text,
    requestedSchema: z.object({ properties: z.strictObject({ answer: z.object({ enum: Question.shape.choices }) }) }),
  })
  .transform(({ sessionId, message: text, requestedSchema }) => ({
    sessionId,
    question: { text, choices: requestedSchema.properties.answer.enum },
  }));

export const responseOf = (answer: string | undefined) =>
  answer === undefined ? { action: 'decline' } : { action: 'accept', content: { answer } };

const Accepted = z.object({ action: z.literal('accept'), content: z.object({ answer: z.string() }) });

/** The answer in a response to such a form, if one was given. */
export const answerIn = (response: unknown): string | undefined => Accepted.safeParse(response).data?.content.answer;
