// A provider's failure, in the terms that a node's health checks and editors read.
import * as z from 'zod';
import { RPC_CODES, RpcError } from '../../acp/wire-errors.ts';
import { KEY_VARIABLES, type Provider } from '../../base/builtin-settings.ts';
import { codeOf, systemReason } from '../../base/errors.ts';

const text = z.string().optional().catch(undefined);
const status = z.number().optional().catch(undefined);

/** The SDK's error for a failed request, or the provider's own object for a failure within a stream. */
const Thrown = z
  .object({
    message: text,
    statusCode: status,
    code: status,
    type: text,
    isRetryable: z.boolean().optional(),
    responseHeaders: z.record(z.string(), z.string()).optional(),
    responseBody: text,
    cause: z.unknown().optional(),
  })
  .catch({});

const STATUS_OF_TYPE: Record<string, number> = { overloaded_error: 529, rate_limit_error: 429, api_error: 500 };
const KIND_OF_STATUS: Record<number, string> = {
  402: 'billing_error',
  429: 'rate_limit',
  503: 'overloaded',
  529: 'overloaded',
};
const OVERFLOW =
  /context[ _](length|window|size)|prompt is too long|input token count.*exceeds|too many (input )?tokens|maximum context/i;

export interface Failure {
  message: string;
  status?: number;
  retryable: boolean;
  /** How long the provider asked us to wait. */
  waitMs?: number;
  /** The request did not fit in the model's context. */
  overflow: boolean;
  unreachable: boolean;
}

function waitOf(headers: Record<string, string> = {}, body = '', now: number): number | undefined {
  const { 'retry-after-ms': ms, 'retry-after': after = '' } = headers;
  // Google gives it in the body.
  const delay = /"retryDelay"\s*:\s*"([\d.]+)s"/.exec(body)?.[1];
  const waits = [Number(ms), Number(after || Number.NaN) * 1000, Date.parse(after) - now, Number(delay) * 1000];
  return waits.find((wait) => wait >= 0 && wait < 1e10);
}

export function failureOf(error: unknown, now = Date.now()): Failure {
  const {
    statusCode,
    code,
    type = '',
    isRetryable,
    responseHeaders,
    responseBody,
    cause,
    ...rest
  } = Thrown.parse(error);
  const status = statusCode ?? code ?? STATUS_OF_TYPE[type];
  const broke = [error, cause].some((one) => codeOf(one) === 'ECONNRESET') && 'The connection to the model broke.';
  const message = broke || rest.message || responseBody?.slice(0, 500) || (status ? `HTTP ${status}` : String(error));
  const unreachable = status === undefined && message.startsWith('Cannot connect to API');
  return {
    message: unreachable ? systemReason(cause ?? message) || systemReason(Object(cause).code) : message,
    status,
    // Without a status of failure, the connection broke.
    retryable: status === undefined || status < 300 || (isRetryable ?? (status === 429 || status >= 500)),
    waitMs: waitOf(responseHeaders, responseBody, now),
    overflow: status !== 429 && OVERFLOW.test(message),
    unreachable,
  };
}

export function rpcErrorOf({ message, status, waitMs, unreachable }: Failure, url: string, now = Date.now()): Error {
  if (unreachable)
    return new RpcError(`Cannot reach the model at ${url}: ${message}`, RPC_CODES.internal, {
      errorKind: 'unreachable',
    });
  return new RpcError(message, status === 401 || status === 403 ? RPC_CODES.authRequired : RPC_CODES.internal, {
    errorName: 'APIError',
    status,
    errorKind: KIND_OF_STATUS[status ?? 0],
    resetsAt: waitMs ? new Date(now + waitMs).toISOString() : undefined,
  });
}

export const noKey = (provider: Provider): Error =>
  new RpcError(`Neither ${KEY_VARIABLES[provider][0]} nor "model.apiKey" is set`, RPC_CODES.authRequired);
