import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { hostname as ownName, userInfo } from 'node:os';
import { promisify } from 'node:util';
import { codeOf, MeshError } from '../../base/errors.ts';
import { parseTarget } from '../plan.ts';
import type { Access } from '../request.ts';

const CONNECT_SECONDS = 15;

/** What `ssh` would use for a host. */
export interface SshConfig {
  /** As the user named it. */
  alias: string;
  host: string;
  port: number;
  user: string;
  identityFiles: string[];
  identitiesOnly: boolean;
  agent?: string;
  /** The name under which its key is filed. */
  knownAs: string;
  /** New keys go into the first. */
  userKnownHosts: string[];
  globalKnownHosts: string[];
  hashKnownHosts: boolean;
  /** The login methods that the config allows, in order. */
  methods: string[];
  jumps: string[];
  proxyCommand?: string;
  timeoutMs: number;
}

/** Runs one of OpenSSH's own programs, which alone know all of its file formats. */
export async function openSsh(program: string, args: string[], env?: object): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { timeout: 20_000, env: { ...process.env, ...env } })).stdout;
  } catch (error) {
    if (codeOf(error) === 'ENOENT')
      throw new MeshError('config', `"${program}" was not found. Install the OpenSSH client.`);
    throw error;
  }
}

export async function resolveSsh(target: string, { sshConfig, sshAgent }: Access): Promise<SshConfig> {
  const { user, host, port } = parseTarget(target);
  const options = Object.entries({ '-F': sshConfig, '-l': user, '-p': port }).filter(([, value]) => value);
  const args = ['-G', '-T', ...options.flat().map(String), '--', host];
  const text = await openSsh('ssh', args, sshAgent ? { SSH_AUTH_SOCK: sshAgent } : {}).catch((error: unknown) => {
    const said = (error as { stderr?: string }).stderr?.trim();
    throw said ? new MeshError('config', `ssh cannot work out how to reach ${target}: ${said}`) : error;
  });
  // An agent's socket does not outlive its login, so the node's own may be the newer one.
  return parseResolved(text, host, sshAgent && existsSync(sshAgent) ? sshAgent : process.env.SSH_AUTH_SOCK);
}

/** Reads the output of `ssh -G`, which leaves `~` and tokens in some values. */
export function parseResolved(text: string, alias: string, shellAgent: string | undefined): SshConfig {
  const all = (key: string) => [...text.matchAll(new RegExp(`^${key} (.*?)\r?$`, 'gm'))].map((match) => match[1] ?? '');
  const one = (key: string) => all(key).find((value) => value !== 'none');
  const isOn = (key: string) => !['no', 'false'].includes(one(key) ?? 'no');
  const [host = alias, port = '22', user = ''] = [one('hostname'), one('port'), one('user')];
  const { homedir, username, uid } = userInfo();
  const tokens: Record<string, string> = {
    ...{ '%': '%', d: homedir, h: host, i: String(uid), k: one('hostkeyalias') ?? alias, n: alias },
    ...{ l: ownName(), L: ownName().replace(/\..*/, ''), p: port, r: user, u: username },
  };
  const expand = (value: string) => value.replace(/%(.)/g, (whole, token: string) => tokens[token] ?? whole);
  const variable = (name: string) => (name === 'SSH_AUTH_SOCK' ? shellAgent : process.env[name]);
  const path = (value: string) =>
    expand(value.replace(/^~(?=\/)/, homedir)).replace(/\$\{(\w+)\}/g, (_, name: string) => variable(name) ?? '');
  // The list is printed with no quotes, so only a space before a path's first character divides it.
  const paths = (key: string) =>
    one(key)
      ?.split(/ (?=[/~.])/)
      .map(path) ?? [];
  const [agent = 'SSH_AUTH_SOCK'] = all('identityagent');
  const allowed: Record<string, boolean> = {
    publickey: isOn('pubkeyauthentication'),
    'keyboard-interactive': isOn('kbdinteractiveauthentication'),
    password: isOn('passwordauthentication'),
  };
  return {
    alias,
    host,
    port: Number(port),
    user,
    identityFiles: all('identityfile').map(path),
    identitiesOnly: isOn('identitiesonly'),
    agent:
      agent === 'none'
        ? undefined
        : /^(SSH_AUTH_SOCK|\$\w+)$/.test(agent)
          ? variable(agent.replace('$', ''))
          : path(agent),
    knownAs: one('hostkeyalias') ?? (port === '22' ? host : `[${host}]:${port}`),
    userKnownHosts: paths('userknownhostsfile'),
    globalKnownHosts: paths('globalknownhostsfile'),
    hashKnownHosts: isOn('hashknownhosts'),
    methods: (one('preferredauthentications')?.split(',') ?? Object.keys(allowed)).filter((method) => allowed[method]),
    jumps: one('proxyjump')?.split(',').map(expand) ?? [],
    proxyCommand: one('proxycommand') && expand(one('proxycommand') ?? ''),
    timeoutMs: (Number(one('connecttimeout')) || CONNECT_SECONDS) * 1000,
  };
}
