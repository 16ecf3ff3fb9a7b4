import { describe } from 'vitest';
import { onStop } from './nodes.ts';
import { canUseTestnet, startTestnet, whyNoTestnet } from './testnet.ts';

/** A suite that needs test hosts, and perhaps more. */
export const describeOnHosts = (name, body, obstacle) =>
  describeUnless(canUseTestnet ? obstacle : whyNoTestnet, name, body);

/** Where a suite cannot run it says why, except in CI, where it fails. */
export function describeUnless(why, name, body) {
  if (why && process.env.CI === 'true') throw new Error(`CI may not skip "${name}", but ${why}`);
  if (why) console.warn(`Skipping "${name}": ${why}`);
  describe.skipIf(why)(name, body);
}

/** A network that is removed when the test ends, after the nodes on it. */
export async function hosts(count) {
  const net = await startTestnet(count);
  onStop(net.stop);
  return net;
}
