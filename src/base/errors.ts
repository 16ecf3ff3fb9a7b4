/** The codes that programs may branch on. A newer peer may send others. */
export type ErrorCode =
  | 'usage'
  | 'config'
  | 'not_running'
  | 'already_running'
  | 'not_found'
  | 'ambiguous'
  | 'unavailable'
  | 'forbidden'
  | 'conflict'
  | 'busy'
  | 'queue_full'
  | 'too_large'
  | 'too_deep'
  | 'timeout'
  | 'storage'
  | 'disconnected'
  | 'version_mismatch'
  | 'bad_invite'
  | 'agent_missing'
  | 'agent_exited'
  | 'agent_start_timeout'
  | 'agent_stalled'
  | 'agent_error'
  | 'logged_out'
  | 'rate_limited'
  | 'context_lost'
  | 'workspace'
  | 'denied'
  | 'interrupted'
  | 'peer_removed'
  | 'ssh_unreachable'
  | 'ssh_login'
  | 'host_key'
  | 'engine'
  | 'image'
  | 'unhealthy'
  | 'internal';

/** A failure as it is stored and printed. */
export interface Problem {
  code: string;
  message: string;
  /** The JSON-RPC code and data, when the error came from an agent. */
  rpcCode?: number;
  data?: unknown;
}

/** An error meant for a person: it says what happened, where, and what to do next. */
export class MeshError extends Error {
  override readonly name = 'MeshError';
  readonly code: ErrorCode;
  readonly rpcCode?: number;
  readonly data?: unknown;

  constructor(code: ErrorCode, message: string, more: { cause?: unknown; rpcCode?: number; data?: unknown } = {}) {
    super(message, more.cause === undefined ? undefined : { cause: more.cause });
    this.code = code;
    this.rpcCode = more.rpcCode;
    this.data = more.data;
  }

  static from({ code, message, ...more }: Problem): MeshError {
    return new MeshError(code as ErrorCode, message, more);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

const SYSTEM_REASONS: Record<string, string> = {
  ECONNREFUSED: 'nothing is listening there',
  EHOSTUNREACH: 'no route to the host',
  ENETUNREACH: 'no route to the network',
  EADDRINUSE: 'the port is in use',
  EADDRNOTAVAIL: 'this machine has no such address',
  EACCES: 'permission denied',
};

/** A network error in plain words. Libraries often keep only the text of the system's own. */
export const systemReason = (error: unknown): string =>
  SYSTEM_REASONS[/\bE[A-Z]{4,}\b/.exec(messageOf(error))?.[0] ?? ''] ?? messageOf(error);

/** The `code` of one of our errors or of a system error. */
export const codeOf = (error: unknown): unknown => (error as { code?: unknown } | undefined)?.code;

export function problemOf(error: unknown): Problem {
  if (!(error instanceof MeshError)) return { code: 'internal', message: messageOf(error) };
  const { code, message, rpcCode, data } = error;
  return { code, message, rpcCode, data };
}
