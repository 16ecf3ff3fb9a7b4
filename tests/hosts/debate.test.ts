import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROMPTS } from '../../src/debate/prompts.ts';
import { audited, eventsOf } from '../support/agents.ts';
import { repository } from '../support/git.ts';
import { describeOnHosts, hosts } from '../support/hosts.ts';
import { scratch, startNode } from '../support/nodes.ts';
import { toolPrompts } from '../support/real-agents.ts';
import { modelOn, realAgent, whyNoRealAgents } from '../support/real-mesh.ts';

const AGENTS = ['claude', 'codex', 'gemini'];

/** The scripted model obeys the last such line in a conversation. */
const says = (block) => `\nSAY Here it is. ${JSON.stringify(block)}\n`;

describeOnHosts(
  'real agents in a debate',
  () => {
    test('three vendors on three nodes read the repository, keep their sessions, are denied a write, and agree', async () => {
      const net = await hosts(4);
      const dir = scratch();
      const prompts = {
        rebuttal: PROMPTS.rebuttal + says({ answer: 'yes', reason: 'settled', changed: 'the race' }),
        denied: PROMPTS.denied + says({ answer: 'no', reason: 'too heavy' }),
        reviewFormat: says({ reasons: 'open', decision: 'continue', focus: 'Is it safe?' }),
        verdictFormat: says({ reasons: 'weighed', answer: 'yes' }),
      };
      const laptop = await startNode('laptop', { debate: { prompts } }, { host: net.host(1) });
      for (const [i, name] of AGENTS.entries()) {
        const host = net.host(i + 2);
        const agents = { [name]: realAgent(name, await modelOn(host, join(dir, name))) };
        await (await startNode(`${name}-box`, { agents }, { host })).join(laptop);
      }

      const stances = [
        `claude-box=\nCALL Read {"file_path": "position.json"}`,
        `codex-box=\n${toolPrompts.codex.write('written', 'no')}`,
        `gemini-box=${says({ answer: 'Yes.', reason: 'it loses jobs' })}`,
      ].flatMap((stance) => ['--stance', stance]);
      // The model repeats what a tool returns, so this position can come only from the checkout.
      const cwd = repository({ 'position.json': JSON.stringify({ answer: 'yes', reason: 'it races' }) });
      const { code, stdout } = await laptop.run(['debate', ...stances, '--json', 'Move the queue?'], { cwd });
      const result = JSON.parse(stdout);
      expect(result).toMatchObject({
        outcome: 'consensus',
        text: 'yes',
        reasons: 'weighed',
        dropped: [],
        switches: [{ agent: 'codex', from: 'no', to: 'yes', why: 'the race' }],
      });
      expect([code, result.rounds.map(({ turns }) => turns.map(({ agent }) => agent))]).toEqual([0, [AGENTS, AGENTS]]);

      expect(result.rounds[0].turns[0].position.reason).toBe('it races');
      const codex = await eventsOf(laptop, result.rounds[0].turns[1].task);
      expect(codex).toContainEqual(expect.objectContaining({ type: 'decision', allowed: false }));
      expect(codex.filter(({ changes }) => changes?.files)).toEqual([]);
      for (const name of AGENTS) {
        const requests = audited(join(dir, name)).map((request) => JSON.stringify(request));
        expect(requests).toContainEqual(expect.stringMatching(/You are debater.*Move the queue.*Round 2 of 3.*holds:/));
      }
    });
  },
  whyNoRealAgents,
);
