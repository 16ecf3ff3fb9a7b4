// Real agents call home, so they run only on a test host, against the scripted model.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { poll } from '../src/base/async.ts';
import { onStop, program, Running, scratch, stopAll } from '../tests/support/nodes.ts';
import { toolsDir } from '../tests/support/real-agents.ts';
import { startTestnet, type TestHost, whyNoTestnet } from '../tests/support/testnet.ts';
import type { Row } from './table.ts';

export interface Offline {
  /** Where the model is. */
  host: TestHost;
  other: TestHost;
  modelUrl: string;
}

export async function offline(suite: string, measure: (setting: Offline) => Promise<Row[]>): Promise<Row[]> {
  const obstacle = whyNoTestnet ?? (toolsDir ? undefined : 'ACPMESH_TEST_TOOLS is not set');
  if (obstacle) {
    console.warn(`Skipping "${suite}": ${obstacle}`);
    return [];
  }
  try {
    const net = await startTestnet(2);
    onStop(net.stop);
    const model = new Running(net.host(1).wrap([process.execPath, program('scripted-model')]), {});
    const modelUrl = await poll(10_000, () => model.stdout.includes('\n') && model.stdout.trim());
    assert.ok(modelUrl);
    return await measure({ host: net.host(1), other: net.host(2), modelUrl });
  } finally {
    await stopAll();
  }
}

/** A command on a test host, with a clock that starts there, since entering the host is no part of the work. */
export function stamped(host: TestHost, argv: string[]): { argv: string[]; since(time: number): number } {
  const stamp = join(scratch(), 'start');
  return {
    argv: host.wrap(['sh', '-c', 'date +%s%3N > "$0"; exec "$@"', stamp, ...argv]),
    since: (time) => time - Number(readFileSync(stamp, 'utf8')),
  };
}
