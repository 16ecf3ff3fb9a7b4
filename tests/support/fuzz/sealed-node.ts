import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect } from 'vitest';
import { within } from '../../../src/base/async.ts';
import { encodeToken } from '../../../src/mesh/invites.ts';
import { runTask, steps, testAgent } from '../agents.ts';
import { repository, write } from '../git.ts';
import { hosts } from '../hosts.ts';
import { onStop, program, Running, scratch, startNode } from '../nodes.ts';
import { type Probe, type Reply, refusalOf } from '../probe.ts';
import type { TestHost } from '../testnet.ts';
import { type Hints, inputsFor, some } from './inputs.ts';

const PATIENCE_MS = 100;
const HANG_MS = 30_000;

/** A loopback port here that leads to one in the host. Nothing leads the other way. */
async function bridge(host: TestHost, port: string): Promise<string> {
  const path = join(scratch(), 'port');
  const inner = new Running(host.wrap([process.execPath, program('port-bridge'), path, port]), { env: {} });
  await expect.poll(() => inner.stdout).toContain('ready');
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (socket) =>
    pipeline(socket, connect({ path, allowHalfOpen: true }), socket, () => {}),
  );
  onStop(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${server.address().port}`;
}

/** Fields that name a command, a file or a host. Whatever text was generated for them, they get only these. */
function confine(value, allowed: Hints, name = '') {
  if (typeof value === 'string')
    return Object.hasOwn(allowed, name) && !allowed[name].includes(value) ? allowed[name][0] : value;
  if (Array.isArray(value)) return value.map((item) => confine(item, allowed, name));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, confine(item, allowed, key)]));
}

/**
 * A node that may be sent anything. Its network has no way out, its agent ignores prompts, and
 * the inputs made for it name only files in scratch folders. It has an ended task, `done`, with changes.
 */
export async function sealedNode(config: object = {}) {
  const host = (await hosts(1)).host(1);
  // With no route, a dial fails at once.
  await host.exec(['ip', 'route', 'del', 'default']);
  const dir = scratch();
  const [script, sshConfig, absent] = ['script', 'ssh-config', 'absent'].map((name) => join(dir, name));
  const ownFiles = ['IdentityFile', 'UserKnownHostsFile', 'GlobalKnownHostsFile'].map((key) => `${key} ${absent}\n`);
  write(dir, { script: steps({ write: ['made', 'text'] }), 'ssh-config': `IdentityAgent none\n${ownFiles.join('')}` });
  const project = repository({ file: 'text' });
  const agents = { a: testAgent({ script }, { reuse: true, slots: 8 }), b: testAgent({ script }, { reuse: true }) };
  const shared = { dirs: { shared: scratch() }, pools: { all: { targets: ['gpu'] } } };
  const node = await startNode('gpu', { agents, mdns: false, ...shared, ...config }, { host });
  await runTask(node, { id: 'done', to: 'gpu', prompt: 'Edit', cwd: project });
  write(dir, { script: steps({ say: '{"answer": "yes"}' }) });
  [node.address, node.url] = await Promise.all([
    bridge(host, '7420'),
    bridge(host, '7421').then((at) => `http://${at}`),
  ]);

  const allowed: Hints = {
    check: ['true', 'false'],
    command: ['true', 'false'],
    cwd: [dir, project, script, absent, `${absent}\0`, 'relative'],
    uri: [`file://${project}/file`, `file://${absent}%`, `file://${absent}%00`, 'other:thing', ''],
    sshConfig: [sshConfig, absent],
    sshAgent: [absent],
    socket: [absent],
    hosts: ['127.0.0.1:1', 'user@[::1]:1', 'nowhere.invalid:0', 'nowhere.invalid:99999', '-oBatchMode=no', ''],
  };
  const targets = ['gpu', 'gpu/a', 'gpu/b', 'gpu/', node.id];
  const invite = (addresses) => encodeToken({ inviter: `12D3KooW${'A'.repeat(44)}`, secret: '', addresses });
  const hints: Hints = {
    ...allowed,
    ...{
      id: ['done', 'do', 'new-1', 'new-2', 'new-3', 'new-4'],
      task: ['done'],
      parent: ['done'],
      turn: ['first', 't2'],
    },
    ...{ to: targets, with: targets, moderator: targets, agent: ['a', 'b'], pool: ['all'], dir: ['shared'] },
    ...{ role: ['reviewer'], model: ['large'], mode: ['plan'], job: ['job-1', 'job-2'], include: ['file', absent] },
    token: [invite([]), invite(['127.0.0.1:1', '[:]:1', 'nowhere.invalid:1']), 'acpmesh1_', 'acpmesh2_'],
  };

  function inputs(count: number, schema, more: Hints = {}): unknown[] {
    return some(count, inputsFor(schema, { ...hints, ...more })).map((made) =>
      // Left to itself, `deploy` would read the real user's SSH config.
      confine(made?.hosts ? { sshConfig, ...made } : made, allowed),
    );
  }
  return { node, host, project, inputs };
}

/** What is wrong with a reply, if anything. Any refusal will do, as long as it was meant. */
export function faultIn(reply: Reply | undefined, output?): string | undefined {
  if (!reply) return 'no answer';
  if (['internal', 'storage', 'closed'].includes(String(refusalOf(reply)))) return reply.error?.message;
  return reply.error ? undefined : output?.safeParse(reply.result).error?.message;
}

/** Makes the calls at once, cancels those that wait, and describes each that went wrong. */
export async function faultsOf(probe: Probe, method: string, inputs: unknown[], output?): Promise<string[]> {
  const faults = inputs.map(async (input) => {
    const reply = await within(HANG_MS, probe.ask(method, input, PATIENCE_MS));
    const fault = faultIn(reply, output);
    return fault === undefined ? [] : `${method} ${JSON.stringify(input).slice(0, 600)}: ${fault.slice(0, 400)}`;
  });
  return (await Promise.all(faults)).flat();
}
