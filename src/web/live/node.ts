import { signal } from '@preact/signals';
import { type Client, clientOver, type Output } from '../../client/calls.ts';
import { dial, sleep } from './socket.ts';

/** A busy node changes all the time. The page looks this often at most. */
const REST_MS = 250;

export type Overview = Output<'overview'>;
export type Shown = Output<'show'>;
export type Waiting = Output<'requests'>['requests'][number];

/** Set before `overview` is, and nothing that calls the node is drawn until then. */
export let node: Client;
export const overview = signal<Overview | undefined>(undefined);

let pulse = Promise.withResolvers<void>();

/** Resolves when anything may have changed, which is every two seconds at least. */
export const nextPulse = (): Promise<void> => pulse.promise;

export async function followNode(): Promise<never> {
  node = await clientOver(dial);
  for (let after: number | undefined; ; await sleep(REST_MS)) {
    const latest = await node.overview({ after }).catch(() => undefined);
    after = latest?.revision;
    if (!latest) continue;
    const { version } = overview.value?.status ?? latest.status;
    // An upgraded node serves a page of its own.
    if (latest.status.version !== version) location.reload();
    overview.value = latest;
    pulse.resolve();
    pulse = Promise.withResolvers();
  }
}
