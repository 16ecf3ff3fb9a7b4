/** Spellings of one answer share a key. Symbols count, since "C", "C#" and "C++" differ. */
export const keyOf = (answer: string): string =>
  answer
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/^[ "'`*“‘]+|[ "'`*”’.!。]+$/g, '');

/** An answer that could not be read is the same as no other. */
export const isSame = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && b !== undefined && keyOf(a) === keyOf(b);

const words = (text: string) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, ' ').trim()} `;

/** The choice that an answer makes, as in "Yes" and "yes, since it is safer", but not "no idea" or "yes, and no". */
export function choiceOf(answer: string, choices: string[]): string | undefined {
  const key = keyOf(answer);
  const exact = choices.find((choice) => keyOf(choice) === key);
  const [head = ''] = key.split(/[,;:.] | [-(]|[–—]/, 1);
  const leading = choices.find((choice) => isSame(choice, head));
  const hedged = choices.some((choice) => choice !== leading && words(key).includes(words(keyOf(choice))));
  return exact ?? (hedged ? undefined : leading);
}
