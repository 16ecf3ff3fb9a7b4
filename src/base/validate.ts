import type * as z from 'zod';
import { MeshError } from './errors.ts';

/** Parses input from outside, or says which field is wrong. */
export function validate<S extends z.ZodType>(schema: S, input: unknown, what: string): z.output<S> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, 3).map(({ path, message }) => {
    return path.length > 0 ? `${path.join('.')}: ${message}` : message;
  });
  throw new MeshError('usage', `Bad ${what}. ${faults.join('; ')}`);
}
