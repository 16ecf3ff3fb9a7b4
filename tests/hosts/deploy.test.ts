import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { runTask, shown, steps } from '../support/agents.ts';
import { repository } from '../support/git.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { CLI, onStop, Running, scratch, startNode } from '../support/nodes.ts';
import {
  BASE,
  buildImage,
  clear,
  configFile,
  containedAgent,
  deployArgs,
  docker,
  dropSshSessions,
  holdings,
  laptopOn,
  reconfigureSshd,
  servers,
} from '../support/servers.ts';
import { onTerminal } from '../support/terminal.ts';
import type { TestHost, Testnet } from '../support/testnet.ts';

const NOTHING = { containers: [], volumes: [] };
const ONLY_H2 = { containers: ['acpmesh-h2'], volumes: ['acpmesh-h2'] };
const SECRET = `s3cr3t $(touch /tmp/x) \`id\` \${HOME} "'\\ ;\nsecond line`;
const agentThat = (start) => configFile({ agents: { a: containedAgent(`--start=${start}`) } });

describeOnHosts('a deployment', () => {
  let net: Testnet;
  let server: TestHost;
  beforeAll(async () => {
    net = await servers(2, 1);
    server = net.host(2);
  });
  afterEach(() => clear(server));
  afterAll(() => net?.stop());

  const inspect = async (name = 'acpmesh-h2') =>
    JSON.parse(await docker(server, 'inspect', '--type=container', name))[0];
  const ask = async (laptop, step, to = 'h2') => (await runTask(laptop, { to, prompt: steps(step) })).text;
  const listed = (laptop) => async () => (await (await laptop.api()).deployments({ diagnose: true })).deployments;

  async function deployed(...more) {
    const laptop = await laptopOn(net, { SECRET, LONG: 'x'.repeat(100_000), UNNAMED: 'stays here' });
    const { deployments } = await laptop.json(...deployArgs(net, 'h2', ...more));
    expect(deployments).toMatchObject([{ result: 'created' }]);
    return { laptop, ...deployments[0] };
  }

  test('is a confined worker that has only what was sent, and edits a workspace', async () => {
    const { laptop, image } = await deployed('--env', 'SECRET', '--memory', '512m', '--cpus', '1', '--pids', '300');
    expect(await laptop.json('peers')).toMatchObject([{ name: 'h2', role: 'worker', state: 'online' }]);
    expect((await laptop.run(['deployments'])).stdout).toMatch(/h2 +online +h2 +10\.77\.0\.2:7430 +\S+ +a\n/);

    const cwd = repository({ 'a.txt': 'one\n' });
    const task = await laptop.run(['delegate', '--to', 'h2', '--json', steps({ sh: 'echo two >> a.txt' })], { cwd });
    await laptop.run(['apply', JSON.parse(task.stdout).id], { cwd });
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('one\ntwo\n');

    const container = await inspect();
    expect(container.Mounts).toMatchObject([{ Type: 'volume', Name: 'acpmesh-h2', Destination: '/data' }]);
    expect(container.HostConfig).toMatchObject({
      ...{ Init: true, ReadonlyRootfs: true, Memory: 512 << 20, NanoCpus: 1e9, PidsLimit: 300 },
      RestartPolicy: { Name: 'unless-stopped' },
    });
    const probe = `id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; stat -c %a /data/settings/*; ls ${CLI} 2>&1; true`;
    expect(await ask(laptop, { sh: probe })).toMatch(/^1000\nCapBnd:\s0+\nNoNewPrivs:\s1\n600\n.*No such file/);
    await docker(server, 'exec', container.Id, ...container.Config.Healthcheck.Test.slice(1));

    const log = await laptop.run(['deployments', 'logs', 'h2']);
    expect(log.stdout).toContain('node started');
    const history = await docker(server, 'history', '--no-trunc', image);
    const stored = ['acpmesh.db', 'acpmesh.db-wal', 'logs/node.log'].map((file) =>
      readFileSync(join(laptop.home, file)),
    );
    for (const text of [JSON.stringify(container), history, log.stdout, ...stored])
      expect(text.includes('s3cr3t')).toBe(false);
    const env = JSON.parse(await ask(laptop, { tell: 'env' }));
    expect([env.SECRET, env.UNNAMED]).toEqual([SECRET, undefined]);

    const following = laptop.spawn(['deployments', 'logs', 'h2', '-f', '-n', '1']);
    await expect.poll(() => following.stdout).toContain('\n');
    const { id } = await runTask(laptop, { to: 'h2', prompt: 'later' });
    await expect.poll(() => following.stdout).toContain(id);

    expect((await laptop.json('deploy', 'h2', '--env', 'SECRET')).deployments).toMatchObject([{ result: 'unchanged' }]);
    const dry = await laptop.run([
      'deploy',
      'h2',
      '--memory',
      '1g',
      '--replicas',
      '2',
      '--dry-run',
      ...deployArgs(net).slice(1),
    ]);
    expect(dry.stdout).toMatch(/h2 would be updated .* new limits\n.*h2-2 would be created/);
    expect((await inspect()).State.StartedAt).toBe(container.State.StartedAt);
    expect(await holdings(server)).toEqual(ONLY_H2);
  });

  test('gives a variable that the config refers to only to that place, and says how to replace a key', async () => {
    const values = { KEYA: '', OWN: 'own', NPM_TOKEN: 'npm', SEARCH: 'search', SHARED: 'shared' };
    const laptop = await laptopOn(net, values);
    const agents = {
      a: { ...containedAgent(), env: { MINE: `\${OWN}`, LITERAL: `$\${SHARED}` } },
      b: containedAgent(),
      model: {
        model: { provider: 'anthropic', name: 'm', apiKey: `\${KEYA}` },
        secrets: { NPM_TOKEN: `\${NPM_TOKEN}` },
        search: { url: 'http://127.0.0.1/?q={query}', headers: { key: `\${SEARCH}` } },
      },
    };
    const flags = Object.keys(values).flatMap((name) => ['--env', name]);
    expect((await laptop.run(deployArgs(net, 'h2', '--config', configFile({ agents }), ...flags))).code).toBe(0);
    const seenBy = async (agent) =>
      Object.keys(JSON.parse(await ask(laptop, { tell: 'env' }, `h2/${agent}`)))
        .filter((name) => name in values || name === 'MINE')
        .sort();
    expect([await seenBy('a'), await seenBy('b')]).toEqual([['MINE', 'SHARED'], ['SHARED']]);
    const { error } = await runTask(laptop, { to: 'h2/model', prompt: 'hello' });
    expect(error.message).toMatch(/On the node that deployed it, .* acpmesh deployments upgrade h2 --env KEYA$/);
  });

  test('remembers its replicas, and names those that a command leaves', async () => {
    const laptop = await laptopOn(net, { KEY: 'value' });
    const deploy = async (...more) => (await laptop.json(...deployArgs(net, 'h2', '--name', 'r', ...more))).deployments;
    await deploy('--replicas', '2');
    expect(await deploy('--env', 'KEY')).toMatchObject([
      { name: 'r', result: 'updated', notes: [] },
      { name: 'r-2', result: 'updated' },
    ]);
    expect(await deploy('--replicas', '1')).toMatchObject([{ notes: [expect.stringContaining('replica r-2')] }]);
    expect((await laptop.run(['deployments', 'upgrade', 'r'])).stderr).toContain('deployments upgrade r-2');
    expect((await laptop.run(['deployments', 'remove', 'r'])).stderr).toContain('deployments remove r-2');
    await laptop.run(['deployments', 'remove', 'r-2']);
    expect(await deploy('--dry-run')).toMatchObject([{ name: 'r', notes: [] }]);
  });

  test('with --tunnel is listed with no address of its own, linked or not', async () => {
    const { laptop } = await deployed('--tunnel');
    await docker(server, 'stop', 'acpmesh-h2');
    await expect.poll(() => laptop.states()).toEqual({ h2: 'offline' });
    for (const command of ['deployments', 'peers']) expect((await laptop.run([command])).stdout).toContain('by tunnel');
    await docker(server, 'start', 'acpmesh-h2');
    await expect.poll(() => laptop.states()).toEqual({ h2: 'online' });
    const [{ address, via }] = await laptop.json('peers');
    expect([address, via]).toEqual([undefined, 'tunnel']);
  });

  test('is upgraded once its turn has ended, and keeps its key, tasks and variables', async () => {
    const { laptop, id, image } = await deployed('--env', 'SECRET', '--env', 'LONG');
    const api = await laptop.api();
    const task = await api.delegate({
      to: 'h2',
      prompt: steps({ say: 'begun ' }, { until: '/tmp/go' }, { say: 'ended' }),
    });
    await expect.poll(shown(laptop, task.id)).toMatchObject({ text: 'begun ' });
    await buildImage(server, 'ready', [`FROM ${image}`, 'LABEL newer=1']);

    const upgrade = laptop.spawn(['deployments', 'upgrade', 'h2', '--image', 'ready']);
    await expect.poll(() => upgrade.stderr).toContain('waiting for running turns');
    expect((await laptop.json('deployments', 'remove', 'h2')).error.code).toBe('conflict');
    await docker(server, 'exec', 'acpmesh-h2', 'touch', '/tmp/go');
    expect(await upgrade.done).toMatchObject({ code: 0, stdout: expect.stringContaining('h2 was updated') });
    expect(await api.wait(task)).toMatchObject({ state: 'completed', text: 'begun ended' });
    expect(await laptop.json('deployments')).toMatchObject([{ id, state: 'online', image: 'ready' }]);
    expect(await docker(server, 'exec', 'acpmesh-h2', 'acpmesh', 'tasks', '--json')).toContain(task.id);
    expect(JSON.parse(await ask(laptop, { tell: 'env' })).SECRET).toBe(SECRET);

    await laptop.run(['deployments', 'upgrade', 'h2', '--unset-env', 'SECRET']);
    expect(await ask(laptop, { sh: 'ls /data/settings | wc -l; grep -l s3cr3t /data/settings/*; true' })).toBe('1\n');
    expect(await holdings(server)).toEqual(ONLY_H2);
  });

  test('is rolled back if the new agent or node does not start, and untouched if the build fails', async () => {
    const { laptop, image } = await deployed();
    const before = await inspect();
    const upgrade = async (...args) => (await laptop.json('deployments', 'upgrade', 'h2', ...args)).error;

    await buildImage(server, 'unbuildable', [`FROM ${BASE}`, 'ONBUILD RUN echo out of luck; exit 3']);
    expect(await upgrade('--base-image', 'unbuildable')).toMatchObject({
      code: 'image',
      message: expect.stringMatching(/code 3.*out of luck/s),
    });
    expect((await inspect()).State.StartedAt).toBe(before.State.StartedAt);

    // A release that changes the database's format, and has an agent that fails.
    await buildImage(server, 'migrating', [
      `FROM ${image}`,
      'USER root',
      `RUN cd /opt/acpmesh/dist && sed -i 's/PRAGMA user_version = /&9/' $(grep -l 'PRAGMA user_version = ' *.js)`,
    ]);
    await buildImage(server, 'crashing', [`FROM ${image}`, 'ENTRYPOINT ["sh", "-c", "echo no luck; exit 1"]']);
    for (const [args, said] of [
      [['--image', 'migrating', '--config', agentThat('exit')], 'h2/a'],
      [['--image', 'crashing'], 'no luck'],
    ]) {
      const { code, message } = await upgrade(...args);
      expect(message).toMatch(new RegExp(`${said}.*h2 is running as it was before`, 's'));
      expect(code).toBe('unhealthy');
      expect(await ask(laptop, { say: 'still here' })).toBe('still here');
      expect([(await inspect()).Id, await holdings(server)]).toEqual([before.Id, ONLY_H2]);
    }
  });

  test('returns with its engine, is mended when stopped or deleted, and is removed', async () => {
    const { laptop, id } = await deployed('--env', 'SECRET');
    await server.stop('dockerd');
    await expect
      .poll(listed(laptop))
      .toMatchObject([{ state: 'unreachable', problem: expect.stringMatching(/No engine is running/) }]);
    await server.dockerd();
    await expect.poll(() => laptop.states()).toEqual({ h2: 'online' });

    for (const [damage, state, remedy] of [
      [['stop'], 'stopped', 'connect'],
      [['rm', '-f'], 'missing', 'upgrade'],
    ]) {
      await docker(server, ...damage, 'acpmesh-h2');
      await expect.poll(listed(laptop)).toMatchObject([{ state, problem: expect.stringContaining(remedy) }]);
      expect((await laptop.json('deployments', remedy, 'h2')).deployments).toMatchObject([{ id }]);
      expect(JSON.parse(await ask(laptop, { tell: 'env' })).SECRET).toBe(SECRET);
    }

    expect((await laptop.run(['deployments', 'remove', 'h2'])).stderr).toContain('--purge');
    expect([await laptop.states(), await laptop.json('deployments')]).toEqual([{}, []]);
    expect(await holdings(server)).toEqual({ containers: [], volumes: ['acpmesh-h2'] });
    expect((await laptop.run(deployArgs(net, 'h2'))).code).toBe(0);
    expect(await ask(laptop, { say: 'back' })).toBe('back');
    await laptop.run(['deployments', 'remove', 'h2', '--purge']);
    expect(await holdings(server)).toEqual(NOTHING);
  });

  test('leaves nothing after a failure, a Ctrl-C, a lost connection or a crash', async () => {
    const laptop = await laptopOn(net);
    const unset = configFile({ agents: { a: { ...containedAgent(), env: { KEY: `\${NOT_PASSED}` } } } });
    expect((await laptop.json(...deployArgs(net, 'h2', '--config', unset))).error.message).toContain(
      'NOT_PASSED is not set',
    );
    expect(await holdings(server)).toEqual(NOTHING);

    for (const [interrupt, code] of [
      [(command) => command.child.kill('SIGINT'), 130],
      [() => dropSshSessions(server), 1],
      [() => laptop.kill().then(() => laptop.up()), 1],
    ]) {
      const command = laptop.spawn(deployArgs(net, 'h2', '--config', agentThat('silent')));
      await expect.poll(() => command.stderr).toContain('starting the agents');
      await interrupt(command);
      expect((await command.done).code).toBe(code);
      await expect.poll(listed(laptop)).toEqual([]);
      expect([await holdings(server), await laptop.states()]).toEqual([NOTHING, {}]);
    }

    await buildImage(server, 'slow', [`FROM ${BASE}`, 'ONBUILD RUN sleep 100']);
    const building = laptop.spawn(deployArgs(net, 'h2', '--base-image', 'slow'));
    await expect.poll(() => docker(server, 'ps', '-q')).not.toBe('');
    dropSshSessions(server);
    expect(await building.done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('connection to h2 was lost'),
    });
    await expect.poll(() => holdings(server)).toEqual(NOTHING);
  });

  test("spares others' containers and ports, takes any name, and reports each host", async () => {
    const laptop = await laptopOn(net);
    await docker(server, 'create', '--name', 'acpmesh-h2', BASE);
    expect((await laptop.json(...deployArgs(net, 'h2'))).error).toMatchObject({
      code: 'conflict',
      message: expect.stringMatching(/did not make/),
    });

    const holder = new Running(
      server.wrap(['node', '-e', 'net.createServer().listen(7430, () => console.log(1))']),
      {},
    );
    await expect.poll(() => holder.stdout).toContain('1');
    const name = `a b;$(reboot)'"&`;
    const { code, stdout } = await laptop.run(deployArgs(net, 'h2', 'h3', '--name', name, '--replicas', '2', '--json'));
    expect(JSON.parse(stdout).deployments).toMatchObject([
      { name: `${name}-h2`, result: 'created' },
      { name: `${name}-h2-2`, result: 'created' },
      { name: `${name}-h3`, result: 'failed', error: { code: 'engine' } },
      { name: `${name}-h3-2`, result: 'failed' },
    ]);
    expect(code).toBe(6);
    expect(await laptop.json('deployments')).toMatchObject([
      { address: '10.77.0.2:7431' },
      { address: '10.77.0.2:7432' },
    ]);
    expect((await inspect()).State.Status).toBe('created');

    // mDNS does not leave the engine's bridge, so another member relies on the address that was recorded.
    const desk = await startNode('desk', {}, { host: net.host(3) });
    await desk.join(laptop);
    expect(await ask(desk, { say: 'hello' }, `${name}-h2-2`)).toBe('hello');
  });

  test.each([
    ['forwards', []],
    ['forwards nothing', ['DisableForwarding yes', 'SetEnv PATH=/nowhere']],
  ])('is tunnelled where only an sshd that %s is open, across a cut and a restart', async (_, settings) => {
    onStop(await reconfigureSshd(server, ...settings));
    const rule = 'type filter hook prerouting priority raw; iifname eth0 tcp dport != 2222 drop;';
    await server.exec(['nft', `add table ip wall { chain in { ${rule} }; }`]);
    onStop(() => server.exec(['nft', 'delete table ip wall']));
    const { laptop } = await deployed();
    const cut = async () => {
      await net.cut(net.host(1), server);
      dropSshSessions(server);
      await expect.poll(() => laptop.states()).toEqual({ h2: 'offline' });
      await net.heal();
    };
    for (const disturb of [cut, () => laptop.kill().then(() => laptop.up())]) {
      await disturb();
      await expect.poll(listed(laptop)).toMatchObject([{ state: 'online', via: 'tunnel' }]);
      expect(await ask(laptop, { big: 2_000_000 })).toHaveLength(2_000_000);
    }
  });

  test('is made and reached through a jump host', async () => {
    await net.cut(net.host(1), server);
    onStop(net.heal);
    const config = join(scratch(), 'config');
    writeFileSync(config, `Include ${net.sshConfig}\nHost h2\nProxyJump h3\n`);
    const { laptop } = await deployed('--ssh-config', config, '--tunnel');
    expect(await ask(laptop, { say: 'hello' })).toBe('hello');
    expect(await docker(server, 'port', 'acpmesh-h2')).toBe('7420/tcp -> 127.0.0.1:7430');
  });

  test("on this machine's engine, says which agent needs a login, and opens it", async () => {
    const node = await startNode('server', {}, { host: server });
    const script = `[ -e ~/in ] || set -- --start=logged-out; exec node /opt/agent.mjs "$@"`;
    const config = configFile({ agents: { a: { preset: 'claude', command: ['sh', '-c', script] } } });
    const { code, stderr } = await node.run(deployArgs(net, 'local', '--config', config));
    expect([code, stderr]).toEqual([0, expect.stringContaining('Run: acpmesh deployments login local a')]);

    const [{ image }] = await node.json('deployments');
    const login = `#!/bin/sh\\necho "$* code?"; read code; echo $code > ~/in`;
    const install = `RUN cd /usr/local/bin && printf '${login}' > claude-agent-acp && chmod +x claude-agent-acp`;
    await buildImage(server, 'with-login', [`FROM ${image}`, 'USER root', install]);
    await node.run(['deployments', 'upgrade', 'local', '--image', 'with-login']);
    const terminal = onTerminal(node, ['deployments', 'login', 'local']);
    await expect.poll(() => terminal.stdout).toContain('--cli auth login code?');
    terminal.child.stdin.write('1234\r');
    expect(await terminal.done).toMatchObject({ code: 0, stdout: expect.not.stringContaining('needs a login') });
    expect(await docker(server, 'exec', 'acpmesh-local', 'cat', '/data/home/in')).toBe('1234');
  });
});
