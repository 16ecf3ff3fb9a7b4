export const count = (n: number, noun: string): string =>
  `${String(n).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${n === 1 ? '' : 's'}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)}s`;
  if (ms < 3_600_000) return `${Math.floor(ms / 60_000)}m`;
  return ms < 86_400_000 ? `${Math.floor(ms / 3_600_000)}h` : `${Math.floor(ms / 86_400_000)}d`;
}

export const ago = (time: number): string =>
  Date.now() - time < 5000 ? 'just now' : `${duration(Date.now() - time)} ago`;

interface Spent {
  ms: number;
  inputTokens?: number;
  outputTokens?: number;
  cost?: { amount: number; currency: string };
}

/** Time, and tokens and cost where the agent reported them. */
export function usageText(usage: Spent | undefined): string {
  if (!usage) return '';
  const { ms, inputTokens = 0, outputTokens = 0, cost } = usage;
  const money = cost?.amount
    ? `${Number(cost.amount.toFixed(cost.amount < 0.1 ? 4 : 2))} ${cost.currency.replace(/\W/g, '')}`
    : '';
  return [duration(ms), inputTokens + outputTokens > 0 && count(inputTokens + outputTokens, 'token'), money]
    .filter(Boolean)
    .join(', ');
}

export const changesText = ({ files, added, deleted }: { files: number; added: number; deleted: number }): string =>
  files === 0 ? 'no changes' : `${count(files, 'file')} +${added} -${deleted}`;
