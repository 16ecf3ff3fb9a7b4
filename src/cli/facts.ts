import wrapAnsi from 'wrap-ansi';
import type { Palette } from './output.ts';

const NARROWEST = 24;

/** Labels beside their values, which wrap at `width`. A label that repeats is shown once. */
export function factLines(palette: Palette, facts: string[][], width = Number.POSITIVE_INFINITY): string {
  const indent = Math.max(...facts.map(([label = '']) => label.length)) + 2;
  const lines = facts.map(([label = '', value = ''], i) => {
    const wrapped = width > 0 ? wrapAnsi(value, Math.max(NARROWEST, width - indent), { hard: true }) : value;
    const shown = label === facts[i - 1]?.[0] ? '' : label;
    return palette.dim(shown.padEnd(indent)) + wrapped.replaceAll('\n', `\n${' '.repeat(indent)}`);
  });
  return lines.join('\n');
}
