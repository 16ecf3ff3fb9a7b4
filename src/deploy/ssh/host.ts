import type { Duplex } from 'node:stream';
import type { Client, ClientCallback } from 'ssh2';
import { abortable } from '../../base/async.ts';
import { MeshError } from '../../base/errors.ts';
import { type Host, joined, localProgram, openConnection } from '../host.ts';
import type { Access } from '../request.ts';
import { resolveSsh } from './config.ts';
import { KEEPALIVE_MS, logIn, type Trust } from './login.ts';

const MAX_JUMPS = 8;
const SILENT_PINGS = 4;

interface SshHost extends Host {
  forward(host: string, port: number): Promise<Duplex>;
}

/** Logs in to `target` as `ssh` would, through its jump hosts. */
export async function openSshHost(
  access: Access,
  trust: Trust,
  signal: AbortSignal,
  route = [access.target],
  depth = 0,
): Promise<SshHost> {
  if (depth > MAX_JUMPS) throw new MeshError('config', `The ProxyJump of ${access.target} leads in a circle.`);
  const config = await resolveSsh(route.at(-1) ?? '', access);
  const jumps = route.length > 1 ? route.slice(0, -1) : config.jumps;
  const jump = jumps.length > 0 ? await openSshHost(access, trust, signal, jumps, depth + 1) : undefined;
  const { host, port, proxyCommand } = config;
  const open = async () =>
    jump?.forward(host, port) ??
    (proxyCommand ? localProgram('-c', `exec ${proxyCommand}`) : openConnection({ host, port }));
  try {
    const { client, sock } = await logIn(config, open, trust, signal);
    return hostOn(client, sock, config, jump);
  } catch (error) {
    jump?.close();
    throw error;
  }
}

function hostOn(client: Client, sock: Duplex, names: { alias: string; host: string }, jump?: Host): SshHost {
  const gone = new AbortController();
  const lose = (how: string) => {
    gone.abort(new MeshError('disconnected', `The SSH connection to ${names.alias} ${how}.`));
    clearInterval(watchdog);
    client.end();
    sock.destroy();
    jump?.close();
  };
  // Counted in ticks, so that a pause of this process does not condemn the host.
  let silence = 0;
  const watchdog = setInterval(() => ++silence >= SILENT_PINGS && lose('went silent'), KEEPALIVE_MS);
  sock.on('data', () => {
    silence = 0;
  });
  for (const event of ['end', 'close']) sock.prependListener(event, () => gone.signal.aborted || lose('was lost'));
  client.on('error', () => gone.signal.aborted || lose('was lost'));

  const channel = (request: (opened: ClientCallback) => unknown) =>
    abortable(
      new Promise<Duplex>((resolve, reject) => {
        request((error, opened) => {
          if (error) return reject(error);
          opened.stderr.resume();
          resolve(joined(opened, opened, () => opened.close()));
        });
      }),
      gone.signal,
    );
  const forward = (host: string, port: number) =>
    channel((opened) => client.forwardOut('127.0.0.1', 0, host, port, opened));
  return {
    address: names.host,
    closed: gone.signal,
    // The one command line that every login shell reads alike. Scripts follow on its input.
    shell: () => channel((opened) => client.exec('/bin/sh', opened)),
    socket: (path) => channel((opened) => client.openssh_forwardOutStreamLocal(path, opened)),
    port: (port) => forward('127.0.0.1', port),
    forward,
    close: () => lose('was closed'),
  };
}
