import type { CallToolResult, ToolAnnotations } from '@modelcontextprotocol/server';
import type * as z from 'zod';
import { MeshError } from '../../base/errors.ts';
import type { ShownTask } from '../shown-task.ts';
import type { Invoke, Terms } from './terms.ts';
import type { Outcome, Wait } from './waiting.ts';

export interface ToolCall {
  invoke: Invoke;
  terms: Terms;
  wait(wait: Wait): Promise<Outcome>;
}

export interface Tool<I extends z.ZodObject = z.ZodObject> {
  title: string;
  description: string;
  input: I;
  output: z.ZodObject;
  annotations: ToolAnnotations;
  run(input: z.output<I>, call: ToolCall): Promise<Outcome>;
}

export const tool = <I extends z.ZodObject>(declared: Tool<I>): Tool<I> => declared;

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };

export const resultOf = (text: string, structuredContent: Record<string, unknown>): CallToolResult => ({
  content: [{ type: 'text', text }],
  structuredContent,
});

/** A hosted agent sees only what it started, and the children of its groups. */
export async function reachable(id: string, { invoke, terms: { parent } }: ToolCall): Promise<ShownTask> {
  const task = await invoke('show', { id, text: false });
  if (parent === undefined || task.parent === parent) return task;
  if (task.parent !== undefined && (await invoke('show', { id: task.parent, text: false })).parent === parent)
    return task;
  throw new MeshError('forbidden', `Task ${id} is not one that you started.`);
}
