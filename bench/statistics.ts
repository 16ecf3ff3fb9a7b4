import { createHash } from 'node:crypto';

/** The value below which `fraction` of the samples lie. */
export function percentile(samples: readonly number[], fraction: number): number {
  const value = samples.toSorted((a, b) => a - b)[Math.floor(samples.length * fraction)];
  if (value === undefined) throw new RangeError(`no percentile ${fraction} of ${samples.length} samples`);
  return value;
}

export const median = (samples: readonly number[]) => percentile(samples, 0.5);

/** The milliseconds that `work` takes. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Numbers in (0, 1) that are the same in every run. */
export function seeded(seed: number): () => number {
  let draws = 0;
  return () => (createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32BE() + 0.5) / 2 ** 32;
}
