import { expect, test } from 'vitest';
import * as z from 'zod';
import { validate } from '../../src/base/validate.ts';

const Block = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('image') }),
]);

test.each([
  [z.int().min(1), 0, 'x: Expected at least 1.'],
  [z.int().max(9), 1e30, 'x: Expected at most 9.'],
  [z.int(), 1.5, 'x: Expected a whole number.'],
  [z.number().positive(), 0, 'x: Expected more than 0.'],
  [z.string(), undefined, 'x: Missing. Expected text.'],
  [z.string().min(1), '', 'x: It cannot be empty.'],
  [z.string().max(2), 'abc', 'x: Expected at most 2 characters.'],
  [z.enum(['member', 'worker']), 'wroker', 'x: Expected one of member, worker. Did you mean "worker"?'],
  [z.string().regex(/\S/, 'The prompt is empty'), ' ', 'x: The prompt is empty.'],
  [z.number().or(z.literal('wait')), true, 'x: Expected a plain number. Or: Expected one of wait.'],
  [Block, { type: 'video' }, 'x.type: Expected one of text, image.'],
  [z.string().or(z.array(Block)), [{ type: 'text' }], 'x: 0.text: Missing. Expected text.'],
])('bad input is explained in plain words: %#', (schema, x, said) => {
  expect(() => validate(z.object({ x: schema }), { x }, 'input')).toThrow(
    expect.objectContaining({ code: 'usage', message: `Bad input. ${said}` }),
  );
});
