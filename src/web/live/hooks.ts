import { useEffect, useState } from 'preact/hooks';
import { codeOf, messageOf } from '../../base/errors.ts';
import type { CallOptions } from '../../client/calls.ts';
import { nextPulse } from './node.ts';
import { connection } from './socket.ts';

export interface Live<T> {
  value?: T;
  error?: string;
  /** The value is from before `inputs` last changed. */
  stale?: boolean;
}

/** What to wait for before reading again. Nothing means that the value is final. */
type Again<T> = (value: T) => Promise<unknown> | undefined;

/** Reads from the node and keeps the value current, with one call under way at a time. A failure is tried again. */
export function useLive<T>(
  read: (options: CallOptions) => Promise<T>,
  inputs: unknown[],
  again: Again<T> = nextPulse,
): Live<T> {
  const wanted = JSON.stringify(inputs);
  const [live, setLive] = useState<Live<T> & { of?: string }>({});
  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    void (async () => {
      while (!signal.aborted) {
        const changed = nextPulse();
        try {
          const value = await read({ signal });
          if (signal.aborted) return;
          setLive({ value, of: wanted });
          const wait = again === nextPulse ? changed : again(value);
          if (!wait) return;
          await wait;
        } catch (error) {
          if (!signal.aborted && codeOf(error) !== 'disconnected')
            setLive((last) => ({ ...last, error: messageOf(error) }));
          await nextPulse();
        }
      }
    })();
    return () => left.abort();
  }, [wanted]);
  return { ...live, stale: live.of !== wanted };
}

export interface Action {
  run(work: () => Promise<unknown>): void;
  /** It is under way, or the node is away: a click must not take effect at some later time. */
  blocked: boolean;
  error?: string;
}

export function useAction(): Action {
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: string }>({});
  const blocked = busy === true || connection.value !== 'open';
  function run(work: () => Promise<unknown>): void {
    if (blocked) return;
    setState({ busy: true });
    work().then(
      () => setState({}),
      (thrown) => setState({ error: messageOf(thrown) }),
    );
  }
  return { run, blocked, error };
}
