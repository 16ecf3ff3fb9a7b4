import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { presets } from '../../src/agents/presets.ts';
import { steps, testAgent } from '../support/agents.ts';
import { repository } from '../support/git.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { CLI, Running, startNode } from '../support/nodes.ts';
import { realAgents, realAgentsPath } from '../support/real-agents.ts';
import { modelOn, realAgent, whyNoRealAgents } from '../support/real-mesh.ts';

const CALL = `CALL delegate_to_acp_agent ${JSON.stringify({ target: 'gpu', prompt: steps({ sh: 'echo $((6 * 7))' }) })}`;

async function pair(agentsOn = (_url) => ({})) {
  const net = await hosts(2);
  const agents = agentsOn(await modelOn(net.host(1)));
  const [laptop, gpu] = await Promise.all([
    startNode('laptop', { agents }, { host: net.host(1) }),
    startNode('gpu', { agents: { a: testAgent() } }, { host: net.host(2) }),
  ]);
  await gpu.join(laptop);
  function acpx(args, options) {
    const running = new Running(net.host(1).wrap(['acpx', ...args]), options);
    running.child.stdin.end();
    return running.done;
  }
  return { laptop, agents, acpx };
}

describeOnHosts(
  'real clients and agents',
  () => {
    test('acpx edits a repository through a remote agent', async () => {
      const { laptop, acpx } = await pair();
      const cwd = repository({ 'a.txt': 'old\n' });
      const agent = `${process.execPath} ${CLI} acp --to gpu`;
      const prompt = steps({ sh: 'cat a.txt' }, { write: ['a.txt', 'new\n'] });
      const run = (policy) =>
        acpx(['--agent', agent, policy, 'exec', prompt], { cwd, env: { ...laptop.env, PATH: realAgentsPath() } });
      await run('--deny-all');
      expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('old\n');
      expect(await run('--approve-all')).toMatchObject({ code: 0, stdout: expect.stringContaining('old\n') });
      expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('new\n');
    });

    test.each(realAgents)(
      '%s gets an answer from another node, as a hosted agent and by itself after setup',
      async (name) => {
        const { laptop, agents, acpx } = await pair((url) => ({
          [name]: realAgent(name, url, { delegates: ['gpu'] }),
        }));
        expect(await laptop.json('delegate', '--to', 'laptop', '--approve-reads', CALL)).toMatchObject({
          state: 'completed',
          text: expect.stringContaining('42'),
          tree: [{ peer: 'gpu', state: 'completed' }],
        });

        const env = {
          ...agents[name].env,
          GEMINI_CLI_TRUST_WORKSPACE: 'true',
          INITIAL_AGENT_MODE: 'read-only',
          ACPX_CLAUDE_INCLUDE_USER_SETTINGS: '1',
          ACPX_GEMINI_ACP_STARTUP_TIMEOUT_MS: '120000',
        };
        // Codex gives its servers only a moment, which a busy machine can miss.
        const toml = join(env.HOME, '.codex/config.toml');
        if (name === 'codex') writeFileSync(toml, `mcp_optional_startup_grace_ms = 20000\n${readFileSync(toml)}`);
        expect((await laptop.run(['setup', name, '--write'], { env })).code).toBe(0);
        const alone = await acpx(
          ['--agent', presets[name].command.join(' '), '--approve-all', '--format', 'quiet', 'exec', CALL],
          { cwd: laptop.cwd, env },
        );
        expect(alone.stdout).toMatch(/RESULT.*42/s);
        expect(await laptop.json('tasks')).toMatchObject([{ peer: 'gpu', text: '42\n' }, { peer: 'laptop' }]);
      },
    );
  },
  whyNoRealAgents,
);
