import { chunkText, promptText } from '../../acp/updates.ts';
import type { TaskEvent } from '../../tasks/task.ts';
import { PAGE_CHARS, pageOf } from './report.ts';
import type { Invoke } from './terms.ts';

function textOf(event: TaskEvent): string {
  switch (event.type) {
    case 'prompt':
      return `\n## Prompt\n${promptText(event.turn.prompt)}\n\n## Answer\n`;
    case 'update':
      return (
        chunkText(event.update) ??
        (event.update.sessionUpdate === 'tool_call' ? `\n[tool: ${event.update.title}]\n` : '')
      );
    case 'decision':
      return `\n[${event.allowed ? 'allowed' : 'denied'}: ${event.title}]\n`;
    case 'end':
      return `\n[${event.state}${event.error ? `: ${event.error.message}` : ''}]\n`;
    default:
      return '';
  }
}

/** A page of a task's prompts, answers and tool calls, up to its event number `last`. */
export async function historyOf(invoke: Invoke, id: string, last: number, offset: number) {
  let [text, skipped] = ['', 0];
  for (let after = 0; after < last && skipped + text.length <= offset + PAGE_CHARS + 1; ) {
    if (skipped + text.length <= offset) [text, skipped] = ['', skipped + text.length];
    const batch = await invoke('events', { id, after });
    text += batch.events.map(textOf).join('');
    after = batch.done ? last : batch.last;
  }
  const page = pageOf(text, offset - skipped, PAGE_CHARS);
  return { text: page.text, next: page.next && page.next + skipped };
}
