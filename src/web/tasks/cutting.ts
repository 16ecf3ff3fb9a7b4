/** A piece ends at the first paragraph break past this size, and at the larger one come what may. */
const WANTED_CHARS = 4000;
const MOST_CHARS = 12_000;

const FENCE = /^\s*(`{3,40}|~{3,40})(.*)/;

/** Where the first piece ends, and the code fence that is open there. Undefined while it may still grow. */
function endOfPiece(text: string): { at: number; fence?: string } | undefined {
  let [at, blank] = [0, false];
  let fence: string | undefined;
  for (const line of text.slice(0, MOST_CHARS).split('\n').slice(0, -1)) {
    if (at >= WANTED_CHARS && blank && !fence && /^\S/.test(line)) return { at };
    const [, marks, rest = ''] = FENCE.exec(line) ?? [];
    if (fence && marks?.startsWith(fence) && rest.trim() === '') fence = undefined;
    else if (!rest.includes('`')) fence ??= marks;
    blank = line.trim() === '';
    at += line.length + 1;
  }
  if (text.length <= MOST_CHARS) return undefined;
  if (at >= WANTED_CHARS) return { at, fence };
  return { at: text.slice(0, MOST_CHARS).isWellFormed() ? MOST_CHARS : MOST_CHARS - 1, fence };
}

/** Markdown in pieces that each read right alone, so that a growing answer costs only its last piece to draw. */
export function cut(text: string): string[] {
  const pieces: string[] = [];
  // Only a bounded part of the text is looked at and copied at a time, since one chunk may have megabytes.
  for (let from = 0, reopened = ''; ; ) {
    const head = reopened + text.slice(from, from + MOST_CHARS + 1);
    const end = head.length > WANTED_CHARS ? endOfPiece(head) : undefined;
    pieces.push(head.slice(0, end?.at));
    if (!end) return pieces;
    from += end.at - reopened.length;
    reopened = end.fence ? `${end.fence}\n` : '';
  }
}
