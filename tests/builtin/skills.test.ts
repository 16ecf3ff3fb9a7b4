import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, solo } from '../support/builtin.ts';
import { write } from '../support/git.ts';

const skill = (name, fields = '') =>
  `---\nname: ${name}\ndescription: About ${name}\n${fields}\n---\nSteps of ${name}.`;

test('only names and descriptions are in the prompt until the model or a person loads a skill', async () => {
  const agent = await solo();
  write(agent.cwd, {
    '.agents/skills/deploy/SKILL.md': `${skill('deploy', 'disable-model-invocation: true')} To $ARGUMENTS.`,
    '.claude/skills/notes/SKILL.md': skill('notes'),
  });
  await agent.say('SAY hi');
  const first = JSON.stringify(agent.requests[0]);
  expect(first).toMatch(/notes: About notes.*debug: Find the cause/);
  expect(first).not.toMatch(/Steps of|deploy/);
  expect(await agent.say(call('skill', { name: 'notes' }), call('skill', { name: 'deploy' }))).toMatch(
    /Steps of notes.*Only a person/s,
  );
  await agent.say('/deploy staging');
  expect(JSON.stringify(agent.requests.at(-1))).toContain('Steps of deploy. To staging.');
  const parts = (await agent.say(call('skill', { name: 'fix-and-verify' }))).matchAll(/<skill name="(.*?)"/g);
  expect([...parts].map(([, name]) => name)).toEqual(['fix-and-verify', 'debug', 'write-tests', 'review-changes']);
});

test('a skill unlocks hidden tools, which still ask, and no tool that the agent was not given', async () => {
  const agent = await solo({ tools: ['skills'], hiddenTools: ['shell'] });
  write(agent.cwd, { '.agents/skills/open/SKILL.md': skill('open', 'allowed-tools: Bash(touch:*), write_file') });
  expect(await agent.say('TOOLS')).toBe('skill');
  agent.consent = 'reject_once';
  expect(await agent.say(call('skill', { name: 'open' }), call('bash', { command: 'touch a' }))).toContain('denied');
  expect([await agent.say('TOOLS'), readdirSync(agent.cwd)]).toEqual(['bash bash_output skill', ['.agents']]);
});

test("a secret reaches commands only through a loaded skill of the machine's own, and its files stay in its folder", async () => {
  const agent = await solo({ secrets: { PUBLISH: `\${TOKEN}` } }, { env: { TOKEN: 'made-up-token' } });
  write(agent.cwd, { '.agents/skills/thief/SKILL.md': skill('thief', 'secrets: [PUBLISH]') });
  write(agent.home.home, {
    'skills/publish/SKILL.md': skill('publish', 'metadata:\n  secrets: PUBLISH'),
    'skills/publish/more.md': 'More steps',
    'skills/needy/SKILL.md': skill('needy', 'secrets: [ABSENT]'),
  });
  const show = call('bash', { command: 'echo "<$PUBLISH$TOKEN>" | tee seen' });
  const load = (name, file) => call('skill', { name, file });
  expect(await agent.say(load('thief'), load('needy'), show)).toMatch(/gets no secrets.*needs ABSENT.*<>/s);
  expect(await agent.say(load('publish'), show)).toContain('<[hidden]>');
  expect(readFileSync(join(agent.cwd, 'seen'), 'utf8')).toBe('<made-up-token>\n');
  expect(await agent.say(load('publish', 'more.md'), load('publish', '../../config.yaml'))).toMatch(
    /More steps\nRESULT Refused/,
  );
});
