import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { generatedFiles } from '../../scripts/reference.ts';
import { steps, testAgent } from '../support/agents.ts';
import { git, repository } from '../support/git.ts';
import { ROOT, Running, startMesh } from '../support/nodes.ts';

const bin = (name) => [process.execPath, join(ROOT, 'node_modules/.bin', name)];

test("the examples check against the package's own declarations", async () => {
  expect(await new Running([...bin('tsc'), '-p', 'examples'], { cwd: ROOT }).done).toMatchObject({
    code: 0,
    stdout: '',
  });
});

test('the examples run', async () => {
  const { laptop } = await startMesh({ laptop: { agents: { a: testAgent() } }, gpu: { agents: { a: testAgent() } } });
  const cwd = repository({ a: 'first', b: 'second' });
  const run = (name, ...args) =>
    new Running([...bin('tsx'), join(ROOT, 'examples', name), ...args], { cwd, env: laptop.env }).done;
  expect(await run('stream.ts', 'gpu', steps({ sh: 'cat a' }))).toMatchObject({ code: 0, stdout: 'first' });
  expect((await run('each-file.ts', 'Why?', 'a', 'b')).stdout).toContain('## b\nWhy?\n\nsecond');
  const { stdout } = await run('best-of-n.ts', steps({ write: ['a', 'fixed'] }), 'grep fixed a');
  expect(git(cwd, 'show', `${/Made (.*)/.exec(stdout)[1]}:a`)).toBe('fixed');
});

test('the reference pages and the schema are those of the code (run: npm run docs)', () => {
  for (const [path, text] of Object.entries(generatedFiles()))
    expect(readFileSync(join(ROOT, path), 'utf8')).toBe(text);
});

test('the JSON Schema takes the example configs, and not a misspelt key', () => {
  const check = new Ajv2020({ strict: false, validateFormats: false }).compile(
    JSON.parse(generatedFiles()['configs/schema.json']),
  );
  const examples = readdirSync(join(ROOT, 'configs')).filter((name) => name.endsWith('.yaml'));
  expect(examples.map((name) => check(parse(readFileSync(join(ROOT, 'configs', name), 'utf8'))))).toEqual(
    examples.map(() => true),
  );
  expect(check({ agnets: {} })).toBe(false);
});

test('a misspelt option, a missing directory and a bare id are refused, and start nothing', async () => {
  const { solo } = await startMesh({ solo: { agents: { a: testAgent() } } });
  const api = await solo.api();
  await expect(api.delegate({ prompt: 'x', permission: 'deny-all' })).rejects.toThrow('Did you mean "permissions"?');
  await expect(api.delegate({ prompt: 'x', cwd: join(solo.cwd, 'gone') })).rejects.toThrow('There is no directory');
  await expect(api.wait('1a2b')).rejects.toThrow('takes an object');
  expect((await api.tasks()).tasks).toEqual([]);
});
