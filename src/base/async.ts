import './polyfill.ts';

export const ignore = (): void => {};

/** Stops waiting for `work` when the signal fires. The work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** The result of `work`, or undefined if it takes longer than `ms`. */
export function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms, undefined);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The first result of `attempt` that is not undefined or false, or undefined after `ms`. */
export async function poll<T>(
  ms: number,
  attempt: () => T | false | undefined | Promise<T | false | undefined>,
): Promise<T | undefined> {
  const deadline = Date.now() + ms;
  for (let pause = 5; ; pause = Math.min(pause * 1.5, 200)) {
    const result = await attempt();
    if (result !== undefined && result !== false) return result;
    if (Date.now() >= deadline) return undefined;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
