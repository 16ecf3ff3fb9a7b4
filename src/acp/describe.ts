import type { ToolCall } from './content.ts';

const DETAIL_LINES = 60;

function detailsOf({ rawInput, content, locations }: ToolCall): string[] {
  const listed = (value: unknown) => (Array.isArray(value) ? value.filter(Boolean) : []);
  const marked = (mark: string, text: unknown) =>
    text
      ? String(text)
          .split('\n')
          .map((line) => `${mark} ${line}`)
      : [];
  const { command, cmd } = (rawInput ?? {}) as Record<string, unknown>;
  if (command ?? cmd) return marked('$', [command ?? cmd].flat().join(' '));
  const diffs = listed(content).filter(({ type }) => type === 'diff');
  const lines = diffs.flatMap(({ path, oldText, newText }) => [
    String(path),
    ...marked('-', oldText),
    ...marked('+', newText),
  ]);
  if (lines.length > DETAIL_LINES)
    return [
      ...lines.slice(0, DETAIL_LINES),
      `… and ${lines.length - DETAIL_LINES} more lines (see: acpmesh show --json)`,
    ];
  if (lines.length > 0) return lines;
  return rawInput
    ? JSON.stringify(rawInput, undefined, 2).split('\n')
    : listed(locations).map(({ path }) => String(path));
}

/** What an agent wants to do. A command is always shown whole. */
export function describeCall(toolCall: ToolCall): string {
  const title = `${toolCall.title ?? 'Use a tool'}${toolCall.kind ? ` (${toolCall.kind})` : ''}`;
  return [title, ...detailsOf(toolCall).map((line) => `    ${line}`)].join('\n');
}
