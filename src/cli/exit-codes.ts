import type { TaskSummary } from '../tasks/task.ts';

export const EXIT = { ok: 0, failed: 1, usage: 2, timeout: 3, notFound: 4, unasked: 5, partial: 6, interrupted: 130 };

const BY_ERROR: Record<string, number> = {
  usage: EXIT.usage,
  config: EXIT.usage,
  ambiguous: EXIT.usage,
  timeout: EXIT.timeout,
  not_found: EXIT.notFound,
  unavailable: EXIT.notFound,
};

export const exitCodeOfError = (code: string | undefined): number =>
  (code && Object.hasOwn(BY_ERROR, code) && BY_ERROR[code]) || EXIT.failed;

export function exitCodeOfTask({ state, error, unasked, partial }: TaskSummary): number {
  const code = state === 'completed' ? (partial ? EXIT.partial : EXIT.ok) : exitCodeOfError(error?.code);
  return unasked && code <= EXIT.failed ? EXIT.unasked : code;
}
