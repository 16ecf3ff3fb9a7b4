/** Whether JSON text holds more than `most` values. It parses nothing, since that is what would take the memory. */
export function holdsMoreValues(text: string, most: number): boolean {
  if (text.length <= most) return false;
  let values = 1;
  let quoted = false;
  for (let i = 0; i < text.length && values <= most; i++) {
    const char = text[i];
    if (char === '"') quoted = !quoted;
    else if (quoted) i += Number(char === '\\');
    else if (char === ',' || (char === '[' && text[i + 1] !== ']') || (char === '{' && text[i + 1] !== '}')) values++;
  }
  return values > most;
}
