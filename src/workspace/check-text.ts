// The command line and the web page use this too, so it imports only types.
import type { Check } from './tree.ts';

const REASON_LINES = 20;

export const checkState = ({ passed, forbidden }: Check): string =>
  passed ? 'passed' : forbidden ? 'not run' : 'failed';

/** How a check went, and if it did not pass, its last lines as an indented block. */
export function checkText(check: Check): string {
  const lines = check.output.split(/\r\n?|\n/).slice(-REASON_LINES);
  const reason = check.passed ? '' : `\n\n${lines.map((line) => `    ${line}`).join('\n')}`;
  return `Check ${checkState(check)}: ${check.command}${reason}`;
}
