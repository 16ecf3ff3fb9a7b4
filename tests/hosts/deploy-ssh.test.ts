import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { describeOnHosts } from '../support/hosts.ts';
import { onStop, Running, scratch, type TestNode } from '../support/nodes.ts';
import { BASE, laptopOn, reconfigureSshd, servers } from '../support/servers.ts';
import { onTerminal } from '../support/terminal.ts';
import type { Testnet } from '../support/testnet.ts';

const PASSWORD = 'open $esame';
const keygen = (...args) => execFileSync('ssh-keygen', ['-q', ...args], { encoding: 'utf8', stdio: 'pipe' });

// A dry run logs in and questions the engine, and builds nothing.
describeOnHosts('reaching a host', () => {
  let net: Testnet;
  let laptop: TestNode;
  let dir: string;
  const given = (file) => join(net.dir, 'ssh', file);

  beforeAll(async () => {
    net = await servers(2, 1);
    // An ordinary user, in files that only h2 sees.
    const { dir: own } = net.host(2);
    const hash = execFileSync('openssl', ['passwd', '-6', PASSWORD], { encoding: 'utf8' }).trim();
    writeFileSync(join(own, 'passwd'), `${readFileSync('/etc/passwd')}dev:x:15000:15000::/:/bin/sh\n`);
    writeFileSync(join(own, 'shadow'), `root:*:20000::::::\ndev:${hash}:20000::::::\n`);
    for (const file of ['passwd', 'shadow'])
      await net.host(2).exec(['mount', '-n', '--bind', join(own, file), `/etc/${file}`]);
  });
  beforeEach(async () => {
    [laptop, dir] = [await laptopOn(net), scratch()];
  });
  afterAll(() => net?.stop());

  /** The arguments for the host "box": h2, unless `settings` say otherwise. */
  function box(settings = {}, ...more) {
    const all = {
      HostName: '10.77.0.2',
      Port: 2222,
      User: 'root',
      IdentityFile: given('id'),
      UserKnownHostsFile: given('known_hosts'),
      ...settings,
    };
    writeFileSync(join(dir, 'box'), ['Host box', ...Object.entries(all).map((line) => line.join(' '))].join('\n'));
    writeFileSync(join(dir, 'config'), `Include ${dir}/box ${net.sshConfig}\n`);
    return ['deploy', 'box', '--ssh-config', join(dir, 'config'), '--base-image', BASE, ...more];
  }
  const attempt = async (settings, ...more) => {
    const { deployments, error } = await laptop.json(...box(settings, '--dry-run', ...more));
    return error ? `${error.code}: ${error.message}` : deployments[0].result;
  };
  function newKey(passphrase, ...args) {
    const path = join(dir, `key ${args.join('')}`);
    keygen('-f', path, '-N', passphrase, ...args);
    appendFileSync(given('authorized_keys'), readFileSync(`${path}.pub`));
    return path;
  }
  async function answering(args, ...dialogue) {
    const terminal = onTerminal(laptop, args);
    for (const [question, answer] of dialogue) {
      await expect.poll(() => terminal.stdout).toContain(question);
      terminal.stdout = terminal.stdout.replace(question, '');
      terminal.child.stdin.write(`${answer}\r`);
    }
    return terminal.done;
  }
  async function serving(host, code) {
    const running = new Running(host.wrap(['node', '-e', code]), {});
    await expect.poll(() => running.stdout).toContain('up');
  }

  test('goes through a jump host or a proxy command', async () => {
    await net.cut(net.host(1), net.host(2));
    onStop(net.heal);
    expect(await attempt({ ProxyJump: 'h3' })).toBe('created');
    expect(await attempt({ ProxyCommand: `ssh -F ${net.sshConfig} -W %h:%p h3` })).toBe('created');
    expect(await attempt({ ProxyJump: 'h3', Port: 9 })).toMatch(/^ssh_unreachable: .*10\.77\.0\.2:9/);
  });

  test('has an error of its own for an sshd that is down, stalls or refuses the key', async () => {
    await serving(net.host(2), 'net.createServer().listen(2200, () => console.log("up"))');
    keygen('-f', join(dir, 'stranger'), '-N', '', '-t', 'ed25519');
    expect(await attempt({ Port: 9 })).toMatch(/^ssh_unreachable: .*nothing is listening/);
    expect(await attempt({ Port: 2200, ConnectTimeout: 1 })).toMatch(/^timeout: .*within 1 s/);
    expect(await attempt({ IdentityFile: join(dir, 'stranger') })).toMatch(/^ssh_login: .*refused the login as root/);
    expect(await attempt({ Bogus: 'yes' })).toMatch(/^config: .*bogus/);
  });

  test('trusts a host key only if it is on record, named or confirmed', async () => {
    const fingerprintOf = (host) => keygen('-lf', join(host.dir, 'host_key.pub')).split(' ')[1];
    const [right, wrong] = [fingerprintOf(net.host(2)), fingerprintOf(net.host(3))];
    const known = join(dir, 'known');
    const settings = { UserKnownHostsFile: known, HashKnownHosts: 'yes', StrictHostKeyChecking: 'no' };
    const logins = () => readFileSync(join(net.host(2).dir, 'sshd.log'), 'utf8').split('Accepted').length;
    const before = logins();
    expect(await attempt(settings)).toContain(`is not known. If it is right, add: --host-key ${right}`);
    expect(await attempt(settings, '--host-key', wrong)).toMatch(/^host_key: /);
    expect((await answering(box(settings), [right, 'n'])).code).toBe(1);

    writeFileSync(known, `[10.77.0.2]:2222 ${readFileSync(join(net.host(3).dir, 'host_key.pub'))}`);
    const changed = await attempt(settings, '--host-key', right);
    for (const part of ['has changed', right, wrong, 'ssh-keygen -R']) expect(changed).toContain(part);
    expect(logins()).toBe(before);

    writeFileSync(known, '');
    expect(await attempt(settings, '--host-key', right)).toBe('created');
    expect(readFileSync(known, 'utf8')).toBe('');
    expect((await answering(box(settings, '--image', BASE).toSpliced(4, 2), [right, 'y'])).stdout).toContain(
      'was not built from',
    );
    expect(readFileSync(known, 'utf8')).toMatch(/^\|1\|/);
    expect(await attempt(settings)).toBe('created');
    await net.host(1).exec(['ssh', '-F', join(dir, 'config'), '-o', 'StrictHostKeyChecking=yes', 'box', 'true']);
  });

  test.each(['-t rsa -b 2048', '-t ecdsa', '-t ecdsa -m PKCS8'])(
    'logs in with a key from ssh-keygen %s',
    async (line) => {
      const args = line.split(' ');
      expect(await attempt({ IdentityFile: `"${newKey('', ...args)}"` })).toBe('created');
    },
  );

  test('unlocks an encrypted key by its passphrase, or finds it in the agent', async () => {
    const key = newKey(PASSWORD, '-t', 'ed25519');
    const settings = { IdentityFile: `"${key}"` };
    expect(await attempt(settings)).toMatch(/^ssh_login: .*needs its passphrase/);
    const { code, stdout } = await answering(
      box(settings, '--dry-run'),
      ['Passphrase for', 'wrong'],
      ['Passphrase for', PASSWORD],
    );
    expect([code, stdout.includes('esame')]).toEqual([0, false]);

    const SSH_AUTH_SOCK = join(dir, 'agent');
    new Running(['ssh-agent', '-D', '-a', SSH_AUTH_SOCK], {});
    await expect.poll(() => existsSync(SSH_AUTH_SOCK)).toBe(true);
    for (const held of [key, newKey('', '-t', 'rsa', '-b', '2048')]) {
      keygen('-p', '-P', held === key ? PASSWORD : '', '-N', '', '-f', held);
      execFileSync('sh', ['-c', 'ssh-add -qD && ssh-add -q "$0"', held], {
        env: { PATH: process.env.PATH, SSH_AUTH_SOCK },
      });
      expect(await attempt({ IdentityFile: join(dir, 'none'), IdentityAgent: SSH_AUTH_SOCK })).toBe('created');
    }
    const argv = [
      'env',
      `SSH_AUTH_SOCK=${SSH_AUTH_SOCK}`,
      ...laptop.argv().slice(-2),
      ...box({ IdentityFile: join(dir, 'none') }, '--dry-run'),
    ];
    expect(await net.host(1).exec(argv, { env: laptop.env })).toContain('would be created');
  });

  test('asks for a password, and tells a user outside the docker group what to run', async () => {
    onStop(await reconfigureSshd(net.host(2), 'PasswordAuthentication yes'));
    const settings = { User: 'dev', PubkeyAuthentication: 'no' };
    expect(await attempt(settings)).toMatch(/^ssh_login: .*takes a password/);
    const { stdout } = await answering(box(settings), ['Password for dev@box', PASSWORD]);
    expect(stdout).toContain('sudo usermod -aG docker dev');
    expect(stdout).not.toContain('esame');
  });

  test.each(['docker.sock', 'podman/podman.sock'])("finds a user's own %s", async (file) => {
    const path = `/run/user/15000/${file}`;
    mkdirSync(join(net.host(2).dir, 'run/user/15000/podman'), { recursive: true });
    const relay = `(s) => s.on('error', () => {}).pipe(net.connect('/run/docker.sock').on('error', () => {})).pipe(s)`;
    await serving(
      net.host(2),
      `net.createServer(${relay}).listen({ path: '${path}', writableAll: true }, () => console.log('up'))`,
    );
    expect(await attempt({ User: 'dev' })).toBe('created');
  });

  test('runs detached, for a program that asks for the result later', async () => {
    const api = await laptop.api();
    const input = { hosts: ['h2'], sshConfig: net.sshConfig, baseImage: BASE, dryRun: true, shell: { detach: true } };
    const { job, done } = await api.deploy(input);
    expect(done).toBe(false);
    expect(await api.deployWait({ job })).toMatchObject({ done: true, deployments: [{ result: 'created' }] });
    await expect(api.deployWait({ job: 'other' })).rejects.toMatchObject({ code: 'not_found' });
  });

  test.each([
    [['me;id@box'], 'Expected [USER@]HOST'],
    [['--env', 'KEY=hunter2'], 'takes a name alone'],
    [['--env', 'UNSET'], 'UNSET is not set'],
    [['--replicas', '2', '--port', '7000'], 'cannot share'],
  ])('refuses %j at once', async (args, said) => {
    const { code, stderr } = await laptop.run(box({}, ...args));
    expect([code, stderr]).toEqual([2, expect.stringContaining(said)]);
    expect(stderr).not.toContain('hunter2');
  });

  test('says how to start an engine that is not running', async () => {
    expect(await attempt({ HostName: '10.77.0.3' })).toMatch(/^engine: No engine .*systemctl enable --now docker/);
  });
});
