import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DEAF, type SessionSource } from '../../agents/session.ts';

/** Gives `work` what it takes to open a session that nobody hears, in an empty directory that goes afterwards. */
export async function withTrialRequest<T>(
  workDir: string,
  signal: AbortSignal,
  work: (request: Parameters<SessionSource['open']>[0]) => Promise<T>,
): Promise<T> {
  await mkdir(workDir, { recursive: true, mode: 0o700 });
  const cwd = await mkdtemp(join(workDir, 'trial-'));
  try {
    return await work({ root: cwd, cwd, listener: DEAF, signal });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
