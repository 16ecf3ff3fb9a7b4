import * as z from 'zod';
import { Id, PermissionPolicy } from '../../tasks/task.ts';
import { delegatesOf, policyOf } from '../confining.ts';
import { operation } from '../operation.ts';

export const scopeOperations = {
  scope: operation({
    summary: 'What a model may do through the MCP tools',
    access: 'owner',
    input: z.object({ parent: Id.optional().describe('The running task whose agent asks') }),
    output: z.object({
      hosts: z.array(z.string()).describe('Where it may deploy'),
      delegates: z.array(z.string()).optional().describe('The only targets that the agent may use'),
      permissions: PermissionPolicy.optional().describe("Its own task's"),
    }),
    run({ parent }, { node }) {
      if (parent === undefined) return { hosts: node.config.deploy.hosts };
      return {
        hosts: [],
        delegates: delegatesOf(node, parent),
        permissions: policyOf(node, node.tasks.family.turnOf(parent).turn),
      };
    },
  }),
};
