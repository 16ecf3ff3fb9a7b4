export const MIB = 1024 * 1024;

export interface MessageLimits {
  bytes: number;
  depth: number;
  /** Once parsed, each takes far more memory than its text. */
  values: number;
}

/** One JSON-RPC message from an agent or a client. */
export const MESSAGE_LIMITS: MessageLimits = { bytes: 40 * MIB, depth: 200, values: 500_000 };

/** Between nodes, a message of the full size travels inside a batch of events. */
export const LINK_LIMITS: MessageLimits = { bytes: 64 * MIB, depth: 220, values: 750_000 };

/** Everything that an agent sends in one turn. The answer must fit in one string. */
export const TURN_OUTPUT_BYTES = 256 * MIB;

/** Requests that one connection may have unanswered. */
export const OPEN_REQUESTS = 20_000;

/** The longest time limit, in seconds, that a timer can hold. */
export const MAX_SECONDS = 24 * 24 * 3600;

export function formatBytes(bytes: number): string {
  const unit = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** unit).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][unit]}`;
}
