import type { Readable } from 'node:stream';

/** Calls `onLine` for each line of a stream. Only "\n" ends one: `readline` also splits at U+2028. */
export function eachLine(stream: Readable, onLine: (line: string) => void): Readable {
  let rest = '';
  return stream.setEncoding('utf8').on('data', (data: string) => {
    const lines = data.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    for (const line of lines) if (line) onLine(line);
  });
}
