import { createReadStream, fstatSync } from 'node:fs';
import { MeshError, messageOf } from '../base/errors.ts';
import { formatBytes, MESSAGE_LIMITS } from '../base/limits.ts';
import { err, note } from './output.ts';

/** The text of a file, or of stdin for "-". */
export async function readInput(path: string): Promise<string> {
  const name = path === '-' ? 'Standard input' : path;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > MESSAGE_LIMITS.bytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new MeshError('usage', `Cannot read ${name}: ${messageOf(error)}`);
  }
  if (size > MESSAGE_LIMITS.bytes) {
    throw new MeshError('too_large', `${name} is larger than the limit of ${formatBytes(MESSAGE_LIMITS.bytes)}.`);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new MeshError('usage', `${name} is not UTF-8 text. Save it again as UTF-8.`);
  }
}

/** A prompt is the arguments, a file, or stdin. Arguments beside a file come before it. */
export async function readPrompt(words: string[], file: string | undefined): Promise<string> {
  const typed = words.join(' ');
  const source = file ?? (typed === '-' || (words.length === 0 && !process.stdin.isTTY) ? '-' : undefined);
  // Reading it unasked would swallow the input of a shell loop, or wait for ever in a script.
  if (source !== '-' && fstatSync(0).isFIFO())
    note(err.dim('Standard input is not part of the prompt. To add it, pass: -f -'));
  const read = source === undefined ? '' : (await readInput(source)).replaceAll('\r\n', '\n');
  const prompt = [typed === '-' ? '' : typed, read].filter(Boolean).join('\n\n');
  if (prompt.trim() === '')
    throw new MeshError('usage', 'The prompt is empty. Give it as an argument, with -f FILE, or on stdin.');
  return prompt;
}
