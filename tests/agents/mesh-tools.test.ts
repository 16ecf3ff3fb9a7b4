import { expect, test } from 'vitest';
import { meshToolPolicy } from '../../src/agents/mesh-tools.ts';

test.each([
  [{ title: 'acpmesh: task_wait' }, 'approve-reads'],
  [{ title: 'acpmesh_task_apply', kind: 'other' }, 'approve-edits'],
  [{ title: 'acpmesh: deploy_remote' }, undefined],
  [{ title: 'acpmesh: task_wait', kind: 'execute', rawInput: { command: 'make' } }, undefined],
  [
    {
      title: 'acpmesh: task_wait',
      kind: 'execute',
      rawInput: { server: 'acpmesh', tool: 'task_wait', command: 'make' },
    },
    undefined,
  ],
  [
    { title: 'acpmesh: task_wait', _meta: { 'gemini-cli': { mcp: { server_name: 'other', tool_name: 'task_wait' } } } },
    undefined,
  ],
])('%j needs %s', (toolCall, policy) => {
  expect(meshToolPolicy({ toolCallId: '', ...toolCall })).toBe(policy);
});
