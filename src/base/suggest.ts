import { closest, distance } from 'fastest-levenshtein';

/** ` Did you mean "x"?` when one of `known` is close to `word`, and otherwise nothing. */
export function suggest(word: string, known: readonly string[]): string {
  const typed = word.toLowerCase();
  const best = known.length > 0 ? closest(typed, known) : undefined;
  const near = best !== undefined && distance(typed, best.toLowerCase()) <= Math.max(2, word.length / 3);
  return near ? ` Did you mean "${best}"?` : '';
}
