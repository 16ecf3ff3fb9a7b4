import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holdsMoreValues } from '../../src/base/json-values.ts';
import { holds } from '../support/property.ts';

const valuesIn = (value) =>
  typeof value === 'object' && value !== null ? Object.values(value).reduce((sum, one) => sum + valuesIn(one), 1) : 1;

test('values are counted as a parser would find them, whatever the strings hold', () => {
  const tricky = fc.string({ unit: fc.constantFrom(...'"\\,[]{}a') });
  holds(
    fc.property(fc.anything({ key: tricky, values: [tricky, fc.integer()] }), (value) => {
      const [text, values] = [JSON.stringify(value), valuesIn(value)];
      expect([holdsMoreValues(text, values - 1), holdsMoreValues(text, values)]).toEqual([true, false]);
    }),
  );
});
