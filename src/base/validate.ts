import type * as z from 'zod';
import { config, util } from 'zod/v4/core';
import { MeshError } from './errors.ts';
import { count } from './figures.ts';
import { suggest } from './suggest.ts';

const MAP = 'a map of keys and values';
const TYPE_NAMES: Record<string, string> = {
  object: MAP,
  record: MAP,
  array: 'a list, such as [a, b]',
  string: 'text',
  number: 'a plain number',
  int: 'a whole number',
  boolean: 'true or false',
};
const UNITS: Record<string, string> = { string: 'character', array: 'item' };

const amount = (origin: string, bound: number | bigint) =>
  UNITS[origin] ? count(Number(bound), UNITS[origin]) : String(bound);

function oneOf(input: unknown, known: readonly unknown[]): string {
  const values = known.map(String);
  return `Expected one of ${values.join(', ')}.${typeof input === 'string' ? suggest(input, values) : ''}`;
}

/** What is wrong with a value, in a person's words. A schema's own message outranks it. */
export const explain: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
      return `Unknown key.${suggest(issue.keys[0] ?? '', known) || ` The keys here are: ${known.join(', ')}`}`;
    }
    case 'invalid_type':
      return `${issue.input === undefined ? 'Missing. ' : ''}Expected ${TYPE_NAMES[issue.expected] ?? issue.expected}.`;
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'invalid_value':
      return oneOf(issue.input, issue.values);
    case 'too_small':
      if (UNITS[issue.origin] && issue.minimum === 1) return 'It cannot be empty.';
      return `Expected ${issue.inclusive === false ? 'more than' : 'at least'} ${amount(issue.origin, issue.minimum)}.`;
    case 'too_big':
      return `Expected ${issue.inclusive === false ? 'less than' : 'at most'} ${amount(issue.origin, issue.maximum)}.`;
    case 'invalid_format':
      return issue.format === 'regex' ? `Expected text that matches ${issue.pattern}.` : `Not a valid ${issue.format}.`;
    case 'invalid_union': {
      if ('options' in issue && Array.isArray(issue.options)) return oneOf(undefined, issue.options);
      // The alternative that got furthest is the one that was meant.
      const firsts = issue.errors.flatMap((faults) => faults.slice(0, 1));
      const meant = firsts.find(({ path }) => path.length > 0);
      return meant ? faultText(meant) : firsts.map(({ message }) => message).join(' Or: ');
    }
    default:
      return undefined;
  }
};

const faultText = ({ path, message }: z.core.$ZodIssue) =>
  `${path.length > 0 ? `${path.join('.')}: ` : ''}${message}${/[.?]$/.test(message) ? '' : '.'}`;

/**
 * Parses input from outside, or says which field is wrong. `safeParse` would find and word every
 * fault, and a message can hold so many that this alone uses up the memory.
 */
export function validate<S extends z.ZodType>(schema: S, input: unknown, what: string): z.output<S> {
  const context = { async: false, abortEarly: true, error: explain };
  const { value, issues } = schema._zod.run({ value: input, issues: [] }, context) as z.core.ParsePayload<z.output<S>>;
  if (issues.length === 0) return value;
  const worded = issues.slice(0, 3).map((issue) => util.finalizeIssue(issue, context, config()));
  const faults = new Map(worded.map((issue) => [issue.path.join('.'), faultText(issue)]));
  throw new MeshError('usage', `Bad ${what}. ${[...faults.values()].join(' ')}`);
}
