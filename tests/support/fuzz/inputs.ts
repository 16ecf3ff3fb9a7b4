import fc from 'fast-check';
import * as z from 'zod';
import { seed } from '../property.ts';

/** Values that mean something to the node under test, by the name of their field. */
export type Hints = Record<string, unknown[]>;

/** One for each pattern in the schemas, and text that a parser may trip on. None climbs more than one folder. */
const WORDS = [
  ...['', ' ', 'a', 'x-1', '-f', '--help', '..', '../up', '.git', '%', '_', "'", '"', '\\', '\0', '\n', '\x1b[2J'],
  ...['__proto__', 'constructor', 'toString', '\ud800', '日本語', 'x'.repeat(70), 'x'.repeat(700)],
  ...['a'.repeat(16), 'a'.repeat(40), 'b'.repeat(64), 'A'.repeat(86), `SHA256:${'A'.repeat(43)}`],
  ...[`12D3KooW${'A'.repeat(44)}`, `00-${'1'.repeat(32)}-${'1'.repeat(16)}-01`],
  ...['127.0.0.1:1', '[::1]:1', '[:]:1', 'nowhere.invalid:1'],
];
const NUMBERS = [0, 1, 2, 3, -1, 0.5, 1e-9, 1000, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 1e308];

const text = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...WORDS) },
  fc.string({ unit: 'binary', maxLength: 12 }).map((made) => made.replaceAll('/', '')),
);

export const junk = fc.anything({
  maxDepth: 2,
  maxKeys: 3,
  key: text,
  values: [text, fc.constantFrom(...NUMBERS, null, true, false)],
});

function stringFor({ pattern, minLength = 0, maxLength = Infinity }) {
  const fits = (word) => word.length >= minLength && word.length <= maxLength;
  if (!pattern) return text.filter(fits);
  return fc.constantFrom(...WORDS.filter((word) => fits(word) && new RegExp(pattern, 'u').test(word)));
}

function numberFor({ type, minimum = -Infinity, maximum = Infinity, exclusiveMinimum = -Infinity }) {
  const fits = (n) => n >= minimum && n <= maximum && n > exclusiveMinimum && (type === 'number' || n % 1 === 0);
  return fc.constantFrom(...[...NUMBERS, minimum, maximum].filter((n) => Number.isFinite(n) && fits(n)));
}

function objectFor({ properties, required = [], propertyNames, additionalProperties }, hints: Hints, name: string) {
  if (!properties) {
    const keys = shaped(propertyNames, hints, `${name} key`);
    return fc.dictionary(keys, shaped(additionalProperties, hints, name), { maxKeys: 2 });
  }
  // Most sets of options contradict themselves, so few are given at a time.
  const fields = Object.entries(properties).map(([key, field]) => {
    const value = shaped(field, hints, key);
    return [key, required.includes(key) ? value : fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, value)];
  });
  return fc.record(Object.fromEntries(fields));
}

/** Values that fit a JSON Schema, at and between its bounds. */
function shaped(schema, hints: Hints, name = ''): fc.Arbitrary<unknown> {
  const { type, items, minItems: minLength = 0, maxItems = 3 } = schema;
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return fc.oneof(...choices.map((choice) => shaped(choice, hints, name)));
  if (schema.enum || 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
  if (type === 'object') return objectFor(schema, hints, name);
  if (type === 'array') return fc.array(shaped(items, hints, name), { minLength, maxLength: Math.min(maxItems, 3) });
  if (type === 'boolean') return fc.boolean();
  if (type === 'number' || type === 'integer') return numberFor(schema);
  if (type !== 'string') return junk;
  if (!hints[name]) return stringFor(schema);
  return fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...hints[name]) }, text);
}

const isMap = (value) => typeof value === 'object' && value !== null;

/** `value` with one of its parts replaced. */
function damage(value, [step, ...rest]: number[], replacement) {
  const keys = isMap(value) ? Object.keys(value) : [];
  if (step === undefined || keys.length === 0) return replacement;
  const key = keys[step % keys.length];
  const part = damage(value[key], rest, replacement);
  return Array.isArray(value) ? value.with(Number(key), part) : { ...value, [key]: part };
}

export const jsonSchemaOf = (schema: z.ZodType) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });

/** Two thirds fit the schema, and the rest are damaged somewhere. */
export function inputsFor(schema: z.ZodType, hints: Hints = {}): fc.Arbitrary<unknown> {
  const asSent = (value) => JSON.parse(JSON.stringify(value));
  const whole = shaped(jsonSchemaOf(schema), hints).map(asSent);
  const damaged = fc.tuple(whole, fc.array(fc.nat(), { maxLength: 4 }), junk).map((parts) => asSent(damage(...parts)));
  return fc.oneof({ weight: 2, arbitrary: whole }, damaged);
}

/** Bytes cut from `sound` messages and joined wrongly. */
export function mangled(sound: (string | Uint8Array)[]): fc.Arbitrary<Buffer> {
  const slice = fc
    .tuple(fc.constantFrom(...sound), fc.nat(), fc.nat())
    .map(([one, a, b]) => Buffer.from(one).subarray(a % 2 ? 0 : a % one.length, b % 2 ? undefined : b % one.length));
  const piece = fc.oneof({ weight: 3, arbitrary: slice }, fc.uint8Array({ maxLength: 6 }));
  return fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => Buffer.concat(pieces));
}

/** A node keeps state between calls, so nothing is shrunk: a fault is reported with the input that showed it. */
export const some = <T>(count: number, arbitrary: fc.Arbitrary<T>): T[] =>
  fc.sample(arbitrary, { seed, numRuns: count * Number(process.env.ACPMESH_FUZZ_SCALE ?? 1), unbiased: true });
