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

/** Only the choice alone makes it, since any further words may take it back: "merge, but not yet". */
export const choiceOf = (answer: string, choices: string[]): string | undefined =>
  choices.find((choice) => isSame(choice, answer));
