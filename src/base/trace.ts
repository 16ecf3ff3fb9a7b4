/** W3C Trace Context. Neither id may be all zeros, and a later version may add fields. */
export const TRACEPARENT =
  /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(-[\w-]{1,200})?$/;

/** The `_meta.traceparent` of a request. The standard has a malformed one ignored, not refused. */
export function traceparentOf(params: unknown): string | undefined {
  const given = (params as { _meta?: { traceparent?: unknown } | null } | null | undefined)?._meta?.traceparent;
  return typeof given === 'string' && TRACEPARENT.test(given) ? given : undefined;
}
