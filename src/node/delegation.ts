import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { placementOf, reachTarget } from '../tasks/targets.ts';
import { Id } from '../tasks/task.ts';
import type { Context } from './operation.ts';
import { TurnInput, turnOf } from './turn-options.ts';

export const Routing = z.object({
  to: z.string().optional().describe('NODE or NODE/AGENT'),
});

export const Delegation = TurnInput.extend({
  ...Routing.shape,
  id: Id.optional().describe('Choose it to make a retry safe: the same task is never started twice'),
  cwd: z.string().optional().describe("The caller's directory"),
});
export type Delegation = z.infer<typeof Delegation>;

export const Started = z.object({
  id: Id,
  turn: Id,
  after: z.int().describe('Read events after this one to follow the turn'),
});
export type Started = z.infer<typeof Started>;

const FIRST_TURN = 'first';

export async function delegate(input: Delegation, { node: { tasks, mesh }, caller }: Context): Promise<Started> {
  const { id = newId(), to, cwd } = input;
  const turn = turnOf({ ...input, turn: input.turn ?? FIRST_TURN });
  if (!tasks.journal.find(id)) {
    if (to === undefined)
      throw new MeshError('usage', 'Name a target with --to NODE[/AGENT]. List them with: acpmesh agents');
    const target = await reachTarget(mesh, to);
    tasks.start({ id, turn, by: caller, on: placementOf(target), notes: { cwd } });
  }
  await tasks.commit(id, turn.id);
  return { id, turn: turn.id, after: 0 };
}

export async function followUp(id: string, input: TurnInput, { node: { tasks }, caller }: Context): Promise<Started> {
  const { task, seq } = tasks.journal.get(id);
  const turn = turnOf(input, task);
  const after = tasks.journal.hasTurn(id, turn.id) ? 0 : seq;
  tasks.prompt(id, turn, caller);
  await tasks.commit(id, turn.id);
  return { id, turn: turn.id, after };
}
