import which from 'which';

/** For `test.skipIf`. A test that needs a missing program says so, except in CI, where it fails. */
export function lacks(program: string): boolean {
  if (which.sync(program, { nothrow: true })) return false;
  if (process.env.CI === 'true') throw new Error(`CI may not skip a test, but ${program} is not installed`);
  console.warn(`Skipping a test: ${program} is not installed`);
  return true;
}
