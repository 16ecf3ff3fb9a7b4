import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import which from 'which';
import { presets } from '../../src/agents/presets.ts';
import { PROMPTS } from '../../src/cli/demo/script.ts';
import { write } from '../support/git.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { CLI, onStop, program, ROOT, Running, scratch, TestNode } from '../support/nodes.ts';
import { toolsDir } from '../support/real-agents.ts';
import { whyNoRealAgents } from '../support/real-mesh.ts';
import { BASE, buildImage, servers } from '../support/servers.ts';
import type { Testnet } from '../support/testnet.ts';

const DRIVER = ['libsql', '@neon-rs/load', 'detect-libc'];
const modules = (...path) => join(ROOT, 'node_modules', ...path);

describeOnHosts(
  'the image',
  () => {
    let net: Testnet;
    beforeAll(async () => {
      net = await servers(1);
    });
    afterAll(() => net?.stop());

    /** A base image with the real npm, and a registry that has the database driver and a stand-in for Claude. */
    async function baseWithNpm(server) {
      const [dir, url] = [scratch(), `http://${server.ip}:4873`];
      const [, name, version] = /(.+)@(.+)/.exec(presets.claude.package);
      write(join(dir, 'claude'), {
        'package.json': JSON.stringify({ name, version, bin: { 'claude-agent-acp': 'agent.mjs' } }),
        'agent.mjs': `#!/usr/bin/env node\n${readFileSync(program('test-agent'), 'utf8').replaceAll('"ask"', '"default"')}`,
      });
      const native = readdirSync(modules('@libsql')).map((one) => modules('@libsql', one));
      const folders = [join(dir, 'claude'), ...DRIVER.map((one) => modules(one)), ...native];
      const registry = new Running(server.wrap(['node', program('npm-registry'), url, ...folders]), {});

      const npm = join(realpathSync(which.sync('npm')), '../..');
      execFileSync('tar', ['-cf', join(dir, 'npm.tar'), '-C', dirname(npm), basename(npm)]);
      const lines = [`FROM ${BASE}`, 'ADD npm.tar /opt/', `RUN ln -s /opt/${basename(npm)}/bin/npm-cli.js /bin/npm`];
      await buildImage(server, 'with-npm', [...lines, `ENV npm_config_registry=${url}`], {
        'npm.tar': join(dir, 'npm.tar'),
      });
      await expect.poll(() => registry.stdout).toContain('up');
      return 'with-npm';
    }

    test("gets its agents, and the driver that another platform's laptop lacks, from npm", async () => {
      const installed = scratch();
      cpSync(dirname(CLI), join(installed, 'dist'), { recursive: true });
      cpSync(join(ROOT, 'package.json'), join(installed, 'package.json'));
      for (const name of [...DRIVER, '@libsql'])
        cpSync(modules(name), join(installed, 'node_modules', name), { recursive: true });
      const laptop = new TestNode('laptop', {}, { host: net.host(1) });
      laptop.argv = (...args) => net.host(1).wrap([process.execPath, join(installed, 'dist/cli.js'), ...args]);
      await laptop.up();
      rmSync(join(installed, 'node_modules/@libsql'), { recursive: true });

      const deploy = (base) =>
        laptop.json('deploy', 'h2', '--ssh-config', net.sshConfig, '--agent', 'claude', '--base-image', base);
      expect((await deploy(BASE)).error.message).toContain('The base image needs npm, to install agents.');
      const { deployments } = await deploy(await baseWithNpm(net.host(2)));
      expect(deployments).toMatchObject([{ result: 'created', notes: [] }]);
      expect(await laptop.json('delegate', '--to', 'h2/claude', 'hello')).toMatchObject({ text: 'hello' });
    });

    test('gives three Compose peers that pair by themselves, and debate', async () => {
      const file = join(ROOT, 'compose.peers.yml');
      const compose = (...args) =>
        net.host(2).exec([join(toolsDir, 'node24/bin/docker-compose'), '-f', file, ...args], {
          env: { PATH: process.env.PATH, BASE_IMAGE: BASE },
        });
      const on = async (peer, ...args) => JSON.parse(await compose('exec', '-T', peer, 'acpmesh', '--json', ...args));
      onStop(() => compose('down', '--volumes'));
      await compose('up', '--wait');
      await expect.poll(() => on('mini', 'peers')).toMatchObject([{ state: 'online' }, { state: 'online' }]);

      const debate = await on('laptop', 'debate', PROMPTS.debate);
      expect(debate.state).toBe('completed');
      expect(debate.rounds[0].turns.map(({ peer }) => peer).sort()).toEqual(['gpu', 'laptop', 'mini']);
    });
  },
  whyNoRealAgents,
);
