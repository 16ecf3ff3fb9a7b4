import * as z from 'zod';

export interface AgentError {
  code: number;
  message: string;
  data?: unknown;
}

/** Trouble with the agent's account, which another task would meet too. `resetsAt` is in epoch milliseconds. */
export type AccountTrouble = { kind: 'logged-out' } | { kind: 'rate-limited'; resetsAt?: number };

const AUTH_REQUIRED = -32000;
const QUOTA_EXCEEDED = -32003;

// Gemini uses the HTTP status as the code. An overloaded provider calls for the same pause as a rate limit.
const LOGGED_OUT_CODES = [AUTH_REQUIRED, 401];
const LIMITED_CODES = [QUOTA_EXCEEDED, 429, 503, 529];
const LIMITED_KINDS = ['rate_limit', 'billing_error', 'overloaded'];

// Claude and Codex quote the status in a fixed phrase.
const LIMITED_STATUS = /(?:API Error:|last status:|unexpected status) (?:429|503|529)\b|^Selected model is at capacity/;

// Any agent may pass on the provider's own words. Further into a message, they could be about the task's work.
const LIMITED_OPENING =
  /^(?:[\w ]{0,30}error: )*(?:HTTP )?(?:429:? )?(?:too many requests|rate[ _-]limit[ _](?:exceeded|reached))\b/i;

// OpenCode passes on the provider's sentence and drops the status, so only the wording is left to go by.
const LOGGED_OUT_WORDS =
  /\b(?:invalid|incorrect|missing) (?:x-)?api[ -]key|api key (?:not valid|expired|is (?:invalid|missing))|unauthorized|token (?:has )?expired/i;
const LIMITED_WORDS =
  /rate[ _-]?limit|too many requests|overloaded|quota|usage limit|credit balance|insufficient (?:credits|balance)/i;

const text = z.string().optional().catch(undefined);
const isoTime = z.string().transform(Date.parse).pipe(z.number()).optional().catch(undefined);
const ErrorData = z.object({ errorKind: text, errorName: text, details: text, resetsAt: isoTime }).catch({});

/** What a rejected request says about the agent's account. Undefined when only this task failed. */
export function troubleOf({ code, message, data }: AgentError): AccountTrouble | undefined {
  const { errorKind = '', errorName, details = '', resetsAt } = ErrorData.parse(data);
  if (LOGGED_OUT_CODES.includes(code) || errorName === 'ProviderAuthError') return { kind: 'logged-out' };
  if (LIMITED_CODES.includes(code) || LIMITED_KINDS.includes(errorKind) || LIMITED_STATUS.test(message)) {
    return limited(resetsAt);
  }
  if (LIMITED_OPENING.test(message) || LIMITED_OPENING.test(details)) return limited(resetsAt);
  // Google answers a bad key with 400.
  if ((errorName === 'APIError' || code === 400) && LOGGED_OUT_WORDS.test(message)) return { kind: 'logged-out' };
  if (errorName === 'APIError' && LIMITED_WORDS.test(message)) return limited(undefined);
  return undefined;
}

const AuthStatus = z.object({ state: z.string() });

const Pool = z.object({
  poolId: z.string(),
  state: text,
  meters: z.array(z.object({ status: text, resetsAt: isoTime })),
});
type Pool = z.infer<typeof Pool>;
const QuotaStatus = z.object({ pools: z.array(Pool) });

const ClaudeLimit = z.object({ status: z.string(), resetsAt: z.number().nullish(), overageStatus: text });
const UsageUpdate = z.object({ update: z.object({ _meta: z.object({ '_claude/rateLimit': ClaudeLimit }) }) });

// The other pools each limit one model, which says nothing about the agent as a whole.
const PLAN_POOLS = ['plan', 'codex'];
const PAID_POOLS = ['extra_usage', 'credits'];

/**
 * What a notification says about the agent's account. `ok` speaks only for its own subject: a login that is present
 * does not end a rate limit, and may still be refused.
 */
export function troubleOfNotice(method: string, params: unknown): AccountTrouble | { kind: 'ok' } | undefined {
  if (method === 'auth/status_update') {
    const state = AuthStatus.safeParse(params).data?.state;
    if (state === 'unauthenticated') return { kind: 'logged-out' };
    return state === 'authenticated' || state === 'not_required' ? { kind: 'ok' } : undefined;
  }
  if (method === 'quota/status_update') return troubleOfPools(QuotaStatus.safeParse(params).data?.pools ?? []);
  if (method !== 'session/update') return undefined;

  const limit = UsageUpdate.safeParse(params).data?.update._meta['_claude/rateLimit'];
  if (!limit) return undefined;
  if (limit.status !== 'rejected' || limit.overageStatus?.startsWith('allowed')) return { kind: 'ok' };
  return limited(limit.resetsAt ? limit.resetsAt * 1000 : undefined);
}

function troubleOfPools(pools: Pool[]): AccountTrouble | { kind: 'ok' } | undefined {
  const plan = pools.find(({ poolId }) => PLAN_POOLS.includes(poolId));
  const paid = pools.find(({ poolId }) => PAID_POOLS.includes(poolId));
  if (plan?.state === 'available' || paid?.state === 'available') return { kind: 'ok' };
  if (plan?.state !== 'exhausted') return undefined;
  const resets = plan.meters.flatMap(({ status, resetsAt }) => (status === 'exceeded' && resetsAt ? [resetsAt] : []));
  return limited(resets.length > 0 ? Math.max(...resets) : undefined);
}

function limited(resetsAt: number | undefined): AccountTrouble {
  return resetsAt === undefined ? { kind: 'rate-limited' } : { kind: 'rate-limited', resetsAt };
}
