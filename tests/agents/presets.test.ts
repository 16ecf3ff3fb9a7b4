import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import type { Env } from '../../src/agents/preset.ts';
import { AGENT_SETTINGS, obeyedSettings, presets } from '../../src/agents/presets.ts';

const { claude, codex, gemini, opencode } = presets;

let dir: string;
beforeEach(() => {
  dir = realpathSync(mkdtempSync(join(tmpdir(), 'presets-')));
});
afterEach(() => rmSync(dir, { recursive: true }));

function write(name: string, text = ''): void {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), text);
}

describe('workspace settings', () => {
  it.each(Object.entries(presets))('protects from edits every file that %s obeys', (_name, preset) => {
    expect(AGENT_SETTINGS).toEqual(expect.arrayContaining(preset.obeys));
  });

  it("are found from the session's directory up to the workspace's root, and no further", () => {
    for (const name of ['.env', 'work/.env', 'work/app/.gemini/settings.json', 'work/other/.env']) write(name);
    const found = obeyedSettings(gemini, join(dir, 'work'), join(dir, 'work/app'));
    expect(found).toEqual([join(dir, 'work/app/.gemini'), join(dir, 'work/.env')]);
  });

  it('include a link whose target does not exist yet', () => {
    symlinkSync('later', join(dir, '.codex'));
    expect(obeyedSettings(codex, dir)).toEqual([join(dir, '.codex')]);
  });
});

describe('claude', () => {
  it("loads only the user's settings, and the project's instructions", () => {
    const options = { settingSources: ['user'], additionalDirectories: ['/w'] };
    expect(claude.sessionMeta?.('/w')).toMatchObject({ claudeCode: { options } });
  });

  it("keeps the user's own number of retries", () => {
    expect(claude.launch({ CLAUDE_CODE_MAX_RETRIES: '9' }, dir).env.CLAUDE_CODE_MAX_RETRIES).toBe('9');
  });
});

describe('codex', () => {
  const status = (type: string) => ({
    sessionUpdate: 'session_info_update',
    _meta: { codex: { threadStatus: { type } } },
  });
  const chunk = (text: string, messageId?: string) => ({
    sessionUpdate: 'agent_message_chunk',
    messageId,
    content: { text },
  });
  const LIMITED = 'exceeded retry limit, last status: 429 Too Many Requests';

  function failureOf(...updates: object[]) {
    const watcher = codex.watchTurn?.();
    for (const update of updates) watcher?.see(update);
    return watcher?.failure();
  }

  it("fails a turn that ended in the provider's error", () => {
    const failure = failureOf(
      status('active'),
      chunk('So far', 'item_1'),
      status('systemError'),
      chunk(`${LIMITED}\n\n`),
    );
    expect(failure).toEqual({ code: -32603, message: LIMITED });
  });

  it('accepts an answer that quotes such an error', () => {
    expect(failureOf(status('active'), chunk(LIMITED, 'item_1'), status('idle'))).toBeUndefined();
  });

  it("distrusts the directory and its parents, and keeps the rest of the user's config", () => {
    const CODEX_CONFIG = JSON.stringify({ model: 'm', projects: { '/w': { trust_level: 'trusted' } } });
    const untrusted = { trust_level: 'untrusted' };
    expect(JSON.parse(codex.distrust?.env({ CODEX_CONFIG }, '/w/app').CODEX_CONFIG ?? '')).toEqual({
      model: 'm',
      projects: { '/w/app': untrusted, '/w': untrusted, '/': untrusted },
    });
  });
});

describe('gemini', () => {
  it('is started with the policy file that it brings', () => {
    const [name = ''] = Object.keys(gemini.files ?? {});
    expect(gemini.launch({}, dir).args?.slice(-2)).toEqual(['--admin-policy', join(dir, name)]);
  });
});

describe('opencode', () => {
  const configWith = (env: Env) =>
    JSON.parse(opencode.launch({ HOME: dir, ...env }, dir).env.OPENCODE_CONFIG_CONTENT ?? '');

  it("keeps the user's provider, and puts its own rules after the user's", () => {
    const config = configWith({
      OPENCODE_CONFIG_CONTENT: `{ // mine
        "provider": { "local": { "api": "http://127.0.0.1:1/v1" } },
        "agent": { "build": { "permission": { "*": "allow", "bash": "allow", } } } }`,
    });
    expect(config.provider.local.api).toBe('http://127.0.0.1:1/v1');
    expect(Object.keys(config.agent.build.permission).slice(0, 3)).toEqual(['*', 'bash', '**']);
  });

  it('refuses a config that it would lose', () => {
    expect(() => configWith({ OPENCODE_CONFIG_CONTENT: '{' })).toThrow(/OPENCODE_CONFIG_CONTENT/);
  });

  it('is not set up by the files that a first run leaves', () => {
    write('.local/share/opencode/auth.json', '{}');
    write('.config/opencode/opencode.jsonc', '{ "$schema": "https://opencode.ai/config.json" }');
    expect(opencode.isSetUp?.({ HOME: dir })).toBe(false);
  });

  it.each([
    ['.local/share/opencode/auth.json', '{ "anthropic": {} }'],
    ['.config/opencode/opencode.jsonc', '{ /* local */ "provider": { "ollama": {} } }'],
  ])('is set up by a provider in %s', (name, text) => {
    write(name, text);
    expect(opencode.isSetUp?.({ HOME: dir })).toBe(true);
  });

  it('offers the hosted models only to a user who chose them', () => {
    expect(configWith({ OPENAI_API_KEY: 'x' }).provider.opencode).toEqual({ whitelist: [] });
    expect(configWith({ OPENCODE_API_KEY: 'x' }).provider).toBeUndefined();
  });
});
