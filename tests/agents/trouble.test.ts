import { describe, expect, it } from 'vitest';
import { type AgentError, troubleOf, troubleOfNotice } from '../../src/agents/trouble.ts';

const SOON = '2027-01-02T18:00:00.000Z';
const LATER = '2027-01-05T18:00:00.000Z';

const internal = (message: string, data?: object): AgentError => ({ code: -32603, message, data });
const claude = (message: string, errorKind: string) => internal(`Internal error: ${message}`, { errorKind });
const opencode = (message: string) =>
  internal(`Internal error: ${message}`, { service: 'session', errorName: 'APIError' });

describe('troubleOf', () => {
  it.each<AgentError>([
    { code: -32000, message: 'Authentication required' },
    { code: 401, message: '{"error":{"code":401}}' },
    { code: 400, message: '{"error":{"message":"API key not valid. Please pass a valid API key."}}' },
    opencode('invalid x-api-key'),
    opencode('Incorrect API key provided'),
  ])('reads "$message" as logged out', (error) => {
    expect(troubleOf(error)).toEqual({ kind: 'logged-out' });
  });

  it.each<AgentError>([
    claude('API Error: Request rejected (429) · slow down', 'rate_limit'),
    claude('API Error: 529 Overloaded', 'server_error'),
    claude('Credit balance is too low', 'billing_error'),
    { code: -32003, message: 'Quota exceeded. Check your plan and billing details.' },
    internal('exceeded retry limit, last status: 429 Too Many Requests'),
    internal('unexpected status 529 <unknown status code>: busy'),
    { code: 429, message: 'You have exhausted your daily quota on this model.' },
    opencode('Rate limit reached for requests'),
    internal('429 Too Many Requests'),
    internal('Rate limit exceeded'),
    internal('Internal error: Rate limit exceeded'),
    internal('Internal error', { details: '429 Too Many Requests' }),
  ])('reads "$message" as rate-limited', (error) => {
    expect(troubleOf(error)).toEqual({ kind: 'rate-limited' });
  });

  it('gives the time at which a quota resets, if it is one', () => {
    const quota = (resetsAt: string) => troubleOf({ code: -32003, message: 'Quota exceeded', data: { resetsAt } });
    expect(quota(SOON)).toEqual({ kind: 'rate-limited', resetsAt: Date.parse(SOON) });
    expect(quota('soon')).toEqual({ kind: 'rate-limited' });
  });

  it.each<AgentError>([
    internal('Cannot open rate-limit.ts: unauthorized, line 429'),
    claude('API Error: 500 oops', 'server_error'),
    opencode('prompt is too long'),
    internal('The test "rate limit exceeded" failed'),
    { code: 400, message: 'Bad request', data: 'text' },
  ])('blames only the task for "$message"', (error) => {
    expect(troubleOf(error)).toBeUndefined();
  });
});

describe('troubleOfNotice', () => {
  const quota = (...pools: object[]) => troubleOfNotice('quota/status_update', { pools });
  const meters = [SOON, LATER].map((resetsAt) => ({ status: 'exceeded', resetsAt }));
  const spent = { poolId: 'plan', state: 'exhausted', meters };

  it('follows the login', () => {
    const auth = (state: string) => troubleOfNotice('auth/status_update', { state })?.kind;
    expect(['unauthenticated', 'authenticated', 'unknown'].map(auth)).toEqual(['logged-out', 'ok', undefined]);
  });

  it('waits for the last exceeded window of a spent plan', () => {
    expect(quota(spent)).toEqual({ kind: 'rate-limited', resetsAt: Date.parse(LATER) });
  });

  it('keeps an agent in use while its plan or its credits last', () => {
    const plan = { poolId: 'codex', state: 'available', meters: [] };
    expect(quota(plan, { ...spent, poolId: 'credits' }, { ...spent, poolId: 'seven_day_opus' })).toEqual({
      kind: 'ok',
    });
    expect(quota(spent, { ...plan, poolId: 'extra_usage' })).toEqual({ kind: 'ok' });
  });

  it("reads Claude's limit from a usage update", () => {
    const usage = (limit: object) =>
      troubleOfNotice('session/update', { update: { _meta: { '_claude/rateLimit': limit } } });
    expect(usage({ status: 'rejected', resetsAt: 1_800_000_000 })).toEqual({ kind: 'rate-limited', resetsAt: 1.8e12 });
    expect(usage({ status: 'rejected', overageStatus: 'allowed' })).toEqual({ kind: 'ok' });
    expect(usage({ status: 'allowed_warning' })).toEqual({ kind: 'ok' });
  });

  it('concludes nothing from a notice without a state', () => {
    expect(quota({ poolId: 'codex', meters: [] })).toBeUndefined();
    expect(troubleOfNotice('quota/status_update', null)).toBeUndefined();
    expect(troubleOfNotice('session/update', { update: { sessionUpdate: 'usage_update' } })).toBeUndefined();
  });
});
