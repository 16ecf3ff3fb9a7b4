import type { Log } from '../base/log.ts';
import type { AgentLabel } from './agent-error.ts';

const ENTRY_CHARS = 4000;
const ENTRIES_PER_MINUTE = 120;

export type NoiseLog = (stream: 'stdout' | 'stderr', text: string) => void;

/** Logs what an agent prints outside the protocol, at a rate that cannot crowd out the rest of the log. */
export function noiseLog(log: Log, { label, redact }: AgentLabel): NoiseLog {
  let minute = 0;
  const counts = { stdout: 0, stderr: 0 };
  return (stream, text) => {
    const now = Math.floor(Date.now() / 60_000);
    if (now !== minute) Object.assign(counts, { stdout: 0, stderr: 0 });
    minute = now;
    counts[stream] += 1;
    if (counts[stream] <= ENTRIES_PER_MINUTE)
      log.info({ agent: label, stream }, redact(text).trimEnd().slice(0, ENTRY_CHARS));
    else if (counts[stream] === ENTRIES_PER_MINUTE + 1)
      log.warn({ agent: label, stream }, 'more output this minute is not logged');
  };
}
