import fc from 'fast-check';

/** Seeded, so that a failure repeats. Set ACPMESH_SEED to explore. */
export const seed = Number(process.env.ACPMESH_SEED ?? 7420);

export const holds = (property, numRuns = 300) => fc.assert(property, { numRuns, seed });
