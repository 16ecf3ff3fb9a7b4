import * as z from 'zod';
import { MIB } from '../../base/limits.ts';
import { applyResult, branchResult, readPatch, resultOf } from '../../tasks/results.ts';
import { Changes } from '../../workspace/tree.ts';
import { Directory } from '../carrying.ts';
import { operation } from '../operation.ts';
import { current, Named } from './tasks.ts';

const PAGE_BYTES = 32 * MIB;

const Identified = z.object({
  id: z.string().describe('The task whose changes these are: for a fan-out, its winner'),
  changes: Changes.optional().describe('Absent if nothing changed'),
});

export const resultOperations = {
  diff: operation({
    summary: "A task's changes, as a patch",
    access: 'owner',
    input: Named.extend({
      offset: z.int().min(0).default(0).describe('Bytes to skip: the `next` of the last page'),
      limit: z.int().min(1).max(PAGE_BYTES).default(PAGE_BYTES).describe('The most bytes to return'),
      binary: z.boolean().default(false).describe('Include the content of binary files'),
      encoding: z.enum(['utf8', 'base64']).default('utf8').describe('base64 keeps bytes that are not UTF-8'),
    }),
    output: Identified.extend({ patch: z.string(), next: z.int().optional().describe('Present if there is more') }),
    async run({ id: prefix, offset, limit, binary, encoding }, context) {
      const id = await current(prefix, context);
      const result = await resultOf(context.node.tasks, id);
      if (!result) return { id, patch: '' };
      const { bytes, next } = await readPatch(result, offset, limit, binary);
      return { id: result.id, changes: result.changes, patch: bytes.toString(encoding), next };
    },
  }),

  apply: operation({
    summary: "Merge a task's changes into a working tree, all or nothing, or make a branch of them",
    access: 'owner',
    input: Named.extend({
      cwd: Directory,
      branch: z.string().min(1).max(200).optional(),
      again: z.boolean().optional().describe('Also bring back what was applied before and has been undone'),
    }),
    output: Identified.extend({
      written: z.array(z.string()).describe('The paths that were written or deleted. Empty if all was there already'),
      undone: z.array(z.string()).optional().describe('Applied before and undone since, so left as they are'),
      branch: z.string().optional(),
      leftOut: z.array(z.string()).optional().describe('Changes inside submodules, which a branch cannot hold'),
    }),
    async run({ id: prefix, cwd, branch, again }, context) {
      const { tasks } = context.node;
      const id = await current(prefix, context);
      const result = await resultOf(tasks, id, branch === undefined);
      if (!result) return { id, written: [] };
      const known = { id: result.id, changes: result.changes };
      if (branch === undefined) return { ...known, ...(await applyResult(tasks, result, cwd, again)) };
      return { ...known, written: [], branch, leftOut: await branchResult(tasks, result, cwd, branch) };
    },
  }),
};
