import { ContentBlock } from '../src/acp/content.ts';
import { AgentCard } from '../src/mesh/card.ts';
import { Peer } from '../src/mesh/nodes.ts';
import { Started } from '../src/node/delegation.ts';
import { userOperations } from '../src/node/operations.ts';
import { ShownTask } from '../src/node/shown-task.ts';
import { OpenRequest, PermissionPolicy, Problem, Task, TaskEvent, TaskState, Turn, Usage } from '../src/tasks/task.ts';
import { Changes, Check } from '../src/workspace/tree.ts';
import { jsonSchemaOf, TypeText } from './type-text.ts';

/** The types that several operations share. */
export const types = new TypeText({
  Started,
  Task,
  ShownTask,
  TaskState,
  TaskEvent,
  Turn,
  ContentBlock,
  OpenRequest,
  PermissionPolicy,
  Problem,
  Usage,
  Changes,
  Check,
  Peer,
  AgentCard,
});

/** The library's types, spelt out, so that a program needs none of the node's dependencies to check against them. */
export function declarations(): string {
  const methods = Object.entries(userOperations).map(([name, { summary, input, output }]) => {
    const optional = jsonSchemaOf(input, 'input').required?.length ? '' : '?';
    const signature = `${name}(input${optional}: ${types.of(input, 'input', '  ')}, options?: CallOptions)`;
    return `  /** ${summary} */\n  ${signature}: Promise<${types.of(output, 'output', '  ')}>;`;
  });
  return `${types.declarations('export ')}

export interface CallOptions {
  /** Stops waiting. It does not cancel a task: \`cancel\` does. */
  signal?: AbortSignal;
}

export interface Client {
${methods.join('\n')}
  /** A task's events, each with its number, until the task has ended. Pass what \`delegate\` or \`send\` returned. */
  watch(from: { id: string; after?: number }, options?: CallOptions): AsyncGenerator<TaskEvent & { seq: number }>;
  close(): void;
}

/** What a call rejects with. A task that fails is a result, and not an error. */
export declare class MeshError extends Error {
  readonly code: string;
}

/** Connects to the node on this machine. Default home: \`ACPMESH_HOME\`, or \`~/.acpmesh\`. */
export declare function connect(options?: { home?: string; traceparent?: string }): Promise<Client>;
`;
}
