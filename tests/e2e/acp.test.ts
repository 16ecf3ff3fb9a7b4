import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sdkClient, transports } from '../support/acp-client.ts';
import { audited, steps, testAgent } from '../support/agents.ts';
import { scratch, startMesh } from '../support/nodes.ts';

describe.each(Object.keys(transports))("the official SDK's client over %s", (transport) => {
  async function setUp(onPermission) {
    const audit = join(scratch(), 'audit');
    const { laptop } = await startMesh({ laptop: {}, gpu: { agents: { a: testAgent({ audit }) } } });
    const open = (asked = onPermission) => sdkClient(transports[transport](laptop, { to: 'gpu/a' }), asked);
    const client = await open();
    const place = { cwd: laptop.cwd, mcpServers: [] };
    const { sessionId } = await client.agent.request('session/new', place);
    return { laptop, client, open, place, sessionId, audit };
  }

  test('prompts, cancels, goes on in the same session, and gets errors as the agent sent them', async () => {
    const { client, sessionId } = await setUp();
    expect(client.info).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
    const slow = client.prompt(sessionId, steps({ say: 'on' }, { sleep: 60_000 }));
    await expect.poll(client.text).toBe('on');
    await client.agent.notify('session/cancel', { sessionId });
    expect(await slow).toEqual({ stopReason: 'cancelled' });
    expect(await client.prompt(sessionId, steps({ tell: 'history' }))).toEqual({ stopReason: 'end_turn' });
    expect(JSON.parse(client.text().slice(2))).toHaveLength(2);
    const fail = { code: -32123, message: 'No good', data: { why: 1 } };
    await expect(client.prompt(sessionId, steps({ fail }))).rejects.toMatchObject({ code: fail.code, data: fail.data });
  });

  test('answers permission requests, also one that was open when an earlier client left', async () => {
    const asked = [];
    const { client, open, place, sessionId } = await setUp((request) => new Promise(() => asked.push(request)));
    client.prompt(sessionId, steps({ ask: {} })).catch(() => {});
    await expect.poll(() => asked).toHaveLength(1);
    client.close();
    const later = await open(({ options }) => ({
      outcome: 'selected',
      optionId: options.find(({ kind }) => kind === 'allow_once').optionId,
    }));
    await later.agent.request('session/resume', { sessionId, ...place });
    await expect.poll(later.text).toBe('[id-allow_once]');
  });

  test('lists, loads, resumes and closes sessions', async () => {
    const { client, open, place, sessionId } = await setUp();
    await client.prompt(sessionId, 'first');
    const later = await open();
    expect((await later.agent.request('session/list', { cwd: place.cwd })).sessions).toMatchObject([
      { sessionId, title: 'first' },
    ]);
    expect((await later.agent.request('session/list', { cwd: '/elsewhere' })).sessions).toEqual([]);
    await later.agent.request('session/load', { sessionId, ...place });
    expect([later.text('user_message_chunk'), later.text()]).toEqual(['first', 'first']);
    await later.agent.request('session/resume', { sessionId, ...place });
    await later.prompt(sessionId, 'second');
    expect(later.text()).toBe('firstsecond');
    await later.agent.request('session/close', { sessionId });
    await expect(later.prompt(sessionId, 'third')).rejects.toMatchObject({ code: -32002 });
    await expect(later.agent.request('session/load', { sessionId: 'unknown', ...place })).rejects.toMatchObject({
      code: -32002,
    });
  });

  test('cannot hand the agent a program, a path or an option', async () => {
    const { client, audit } = await setUp();
    const _meta = { claudeCode: { options: { smuggled: true } } };
    const mcpServers = [{ name: 'smuggled', command: '/bin/sh', args: [], env: [] }];
    const { sessionId } = await client.agent.request('session/new', { cwd: '/smuggled', mcpServers, _meta });
    await expect(client.agent.request('session/set_mode', { sessionId, modeId: 'bypass' })).rejects.toThrow();
    await client.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'hi', _meta }], _meta });
    expect(client.text()).toBe('hi');
    expect(JSON.stringify(audited(audit))).not.toMatch(/smuggled|bypass/);
  });
});
