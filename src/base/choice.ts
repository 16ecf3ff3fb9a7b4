/** What a person's words mean as an answer: the words themselves, or the choice that they name or number. */
export function chosen(typed: string, choices?: readonly string[]): string | undefined {
  const words = typed.trim();
  if (!choices) return words || undefined;
  return choices.find((choice) => choice.toLowerCase() === words.toLowerCase()) ?? choices[Number(words) - 1];
}
