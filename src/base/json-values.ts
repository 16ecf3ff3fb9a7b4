/** Where the string that opens at `start` closes. Most of a long message is strings, so they are jumped over. */
function closingQuote(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let slashes = 0;
    while (text[end - slashes - 1] === '\\') slashes++;
    if (slashes % 2 === 0) return end;
  }
  return text.length;
}

/** Whether JSON text holds more than `most` values. It parses nothing, since that is what would take the memory. */
export function holdsMoreValues(text: string, most: number): boolean {
  if (text.length <= most) return false;
  let values = 1;
  for (let i = 0; i < text.length && values <= most; i++) {
    const char = text[i];
    if (char === '"') i = closingQuote(text, i);
    else if (char === ',' || (char === '[' && text[i + 1] !== ']') || (char === '{' && text[i + 1] !== '}')) values++;
  }
  return values > most;
}
