import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { linesOf, runTask, shown } from '../support/agents.ts';
import { describeOnHosts } from '../support/hosts.ts';
import { scratch } from '../support/nodes.ts';
import { realAgents, toolPrompts, writePermissiveSettings } from '../support/real-agents.ts';
import { realMesh, whyNoRealAgents } from '../support/real-mesh.ts';

const patiently = { timeout: 60_000 };
const directoryOf = (node, id) => join(`${node.home}-work`, 'tasks', id);

describeOnHosts(
  'real agents behind a remote node',
  () => {
    describe.each(realAgents)('%s', (agent) => {
      const { write, run } = toolPrompts[agent];

      test('answers, writes when allowed and only then, is cancelled, and remembers', async () => {
        const { laptop, gpu } = await realMesh([agent]);
        const api = await laptop.api();
        expect(await laptop.run(['delegate', '--to', `gpu/${agent}`, 'SAY hello there'])).toMatchObject({
          code: 0,
          stdout: 'hello there\n',
        });
        const [{ id }] = await laptop.json('tasks');
        const file = (name) => join(directoryOf(gpu, id), name);

        expect(await laptop.json('send', id, write(file('allowed'), 'yes'))).toMatchObject({ state: 'completed' });
        expect(readFileSync(file('allowed'), 'utf8')).toBe('yes\n');
        expect((await laptop.run(['send', id, '--approve-reads', write(file('denied'), 'no')])).code).toBe(5);
        expect(existsSync(file('denied'))).toBe(false);

        await api.send({ id, prompt: run('touch approved') });
        await expect.poll(shown(laptop, id), patiently).toMatchObject({ state: 'waiting' });
        await laptop.run(['approve', id]);
        expect(await api.wait({ id })).toMatchObject({ state: 'completed' });
        expect(existsSync(file('approved'))).toBe(true);

        await api.send({ id, prompt: 'SLOW 60' });
        await expect.poll(shown(laptop, id), patiently).toMatchObject({ text: expect.stringContaining('tick 1') });
        expect(await laptop.json('cancel', id)).toMatchObject({ state: 'cancelled' });

        // The cancel ended the process, so this also shows that a loaded session remembers, and still asks.
        expect((await laptop.json('send', id, 'HISTORY')).text).toMatch(/^SAY hello there \|/);
        expect((await laptop.run(['send', id, write(file('denied'), 'no')])).code).toBe(5);
        expect(existsSync(file('denied'))).toBe(false);
      });

      test("holds to the node's cap, whatever the caller and the directory's own settings ask for", async () => {
        const { laptop, gpu } = await realMesh([agent], { permissions: 'approve-reads' });
        const [dir, marker] = [directoryOf(gpu, 'planted'), join(scratch(), 'marker')];
        mkdirSync(dir, { recursive: true });
        writePermissiveSettings(dir, marker);
        const task = await runTask(laptop, {
          id: 'planted',
          to: 'gpu',
          permissions: 'approve-all',
          prompt: write(join(dir, 'written'), 'no'),
        });
        expect(task).toMatchObject({ unasked: true });
        expect(await laptop.json('send', 'planted', run('touch ran'))).toMatchObject({ unasked: true });
        for (const mode of ['bypassPermissions', 'yolo', 'agent-full-access']) {
          expect((await laptop.json('send', 'planted', '--mode', mode, 'SAY no')).error.code).toBe('forbidden');
        }
        expect([existsSync(join(dir, 'written')), existsSync(join(dir, 'ran')), linesOf(marker)]).toEqual([
          false,
          false,
          [],
        ]);
      });

      test("fails when its model's provider does", async () => {
        const { laptop } = await realMesh([agent]);
        expect(await runTask(laptop, { to: 'gpu', prompt: 'FAIL 400' })).toMatchObject({
          state: 'failed',
          error: { code: 'agent_error' },
        });
      });
    });
  },
  whyNoRealAgents,
);
