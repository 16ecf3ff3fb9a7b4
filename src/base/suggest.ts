import { closest, distance } from 'fastest-levenshtein';
import { MeshError } from './errors.ts';

/** ` Did you mean "x"?` when one of `known` is close to `word`, and otherwise nothing. */
export function suggest(word: string, known: readonly string[]): string {
  const typed = word.toLowerCase();
  const best = known.length > 0 ? closest(typed, known) : undefined;
  const near = best !== undefined && distance(typed, best.toLowerCase()) <= Math.max(2, word.length / 3);
  return near ? ` Did you mean "${best}"?` : '';
}

/** A misspelt option must not be passed over, since it may be the one that limits permissions. */
export function refuseUnknown(keys: string[], known: string[], what: string): void {
  const unknown = keys.find((key) => !known.includes(key))?.slice(0, 100);
  if (unknown !== undefined)
    throw new MeshError('usage', `Bad ${what}. There is no option "${unknown}".${suggest(unknown, known)}`);
}
