import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { startNode } from '../support/nodes.ts';

// On a test host, because the defaults multicast.
describeOnHosts('a config that is taken away', () => {
  test('brings back the defaults only on `reload`', async () => {
    const host = (await hosts(1)).host(1);
    const node = await startNode('gpu', {}, { host });
    const path = join(node.home, 'config.yaml');
    for (const spoil of [() => writeFileSync(path, ''), () => rmSync(path)]) {
      spoil();
      // Nothing is to happen, so there is no condition to wait for. This spans three looks at the file.
      await sleep(1600);
      expect((await node.json('status')).name).toBe('gpu');
    }
    expect((await node.json('reload')).applied).toContain('name');
    expect((await node.json('status')).name).toBe(host.name);
  });
});
