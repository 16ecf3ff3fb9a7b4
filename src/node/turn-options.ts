import * as z from 'zod';
import { newId } from '../base/ids.ts';
import { Id, Prompt, type TaskSummary, Turn } from '../tasks/task.ts';

export const PromptInput = z.union([z.string().regex(/\S/, 'The prompt is empty'), Prompt]);

/** What a caller may choose for a turn. A follow-up keeps the task's policy and model unless it names others. */
export const TurnOptions = z.object({
  permissions: Turn.shape.permissions.optional().describe('Default: approve-edits'),
  ask: Turn.shape.ask
    .default(true)
    .describe('Whether what the policy does not settle waits for a person, or is denied'),
  timeout: Turn.shape.timeout.describe('Seconds, not counting waits for a person'),
  model: Turn.shape.model,
  mode: Turn.shape.mode.describe('One of the session modes that the running node allows'),
});

export const TurnInput = TurnOptions.extend({
  parent: Id.optional().describe('The running task whose agent asks. Its limits then apply'),
  prompt: PromptInput,
  turn: Id.optional().describe('Choose it to make a retry safe: the same turn is never run twice'),
});
export type TurnInput = z.infer<typeof TurnInput>;

export function turnOf(
  {
    turn,
    prompt,
    permissions,
    ask,
    timeout,
    model,
    mode,
    depth,
    traceparent,
  }: TurnInput & Pick<Turn, 'depth' | 'traceparent'>,
  earlier?: TaskSummary,
): Turn {
  return {
    id: turn ?? newId(),
    prompt: typeof prompt === 'string' ? [{ type: 'text', text: prompt }] : prompt,
    permissions: permissions ?? earlier?.permissions ?? 'approve-edits',
    ask,
    timeout,
    model: model ?? earlier?.model,
    mode,
    depth,
    traceparent,
  };
}
