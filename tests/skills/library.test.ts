import { existsSync, readdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { addSkills, listSkills } from '../../src/skills/library.ts';
import { markUsed } from '../../src/skills/marks.ts';
import { currentBody } from '../../src/skills/remote.ts';
import { site } from '../support/builtin.ts';
import { contents, write } from '../support/git.ts';
import { scratch, TestNode } from '../support/nodes.ts';

const DAY = 86_400_000;
const skill = (name, body = 'Steps', more = '') =>
  Buffer.from(`---\nname: ${name}\ndescription: ${body}\n${more}---\n${body}`);

beforeEach(() => void vi.stubEnv('HOME', scratch()));
afterEach(() => void vi.useRealTimers().unstubAllEnvs());

function zipFile(bytes) {
  const dir = scratch();
  write(dir, { 'skill.zip': bytes });
  return join(dir, 'skill.zip');
}

test('the command adds, lists, disables and removes, and the project wins over the home and the bundle', async () => {
  const node = new TestNode('solo');
  const source = scratch();
  const named = async (name) => (await node.json('skills', 'list')).find((one) => one.name === name);
  write(source, { 'SKILL.md': skill('debug', 'Mine'), 'bin/run': '' }, 0o755);
  symlinkSync(node.home, join(source, 'link'));
  expect((await named('debug')).source).toBe('bundled');
  expect(await node.json('skills', 'add', source)).toEqual({ added: ['debug'], skipped: ['link'] });
  expect(statSync(join(node.home, 'skills/debug/bin/run')).mode & 0o100).toBeTruthy();
  expect((await node.json('skills', 'add', source)).error.message).toContain('--force');
  await node.run(['skills', 'disable', 'Debug']);
  expect(await named('debug')).toMatchObject({ source: 'user', description: 'Mine', state: 'disabled' });
  await node.run(['skills', 'enable', 'debug']);

  write(node.cwd, { '.agents/skills/x/SKILL.md': skill('debug', 'Ours'), '.agents/skills/bad/SKILL.md': '---\n' });
  expect(await node.run(['skills'])).toMatchObject({
    stdout: expect.stringMatching(/debug +project +active +never +Ours/),
    stderr: expect.stringContaining('bad/SKILL.md'),
  });
  expect(await node.json('skills', 'remove', 'debug')).toEqual({ removed: 'debug' });
  expect((await node.json('skills', 'remove', 'debug')).error.message).toContain('does not manage');
  expect(await node.run(['skills', 'enable', 'debgu'])).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('"debug"?'),
  });
});

test('an unused skill is stale after 30 days and archived after 90, and a use revives it', async () => {
  const home = scratch();
  await addSkills(
    home,
    zipFile(zipSync({ 'pack/old/SKILL.md': skill('old'), '__MACOSX/old/SKILL.md': Buffer.from('\0') })),
  );
  const state = (days) => listSkills({ home }, Date.now() + days * DAY).found.find(({ name }) => name === 'old');
  expect([29, 31, 89, 91].map((days) => state(days).state)).toEqual(['active', 'stale', 'stale', 'archived']);
  markUsed(home, 'old');
  utimesSync(join(home, 'agent/skill-marks-v1/used/old'), new Date(), new Date(Date.now() + 80 * DAY));
  expect(state(91).state).toBe('active');
  expect(existsSync(state(91).path)).toBe(true);
});

test.each(['../escape', 'a/../../escape', '..\\escape', 'C:/escape', 'ABSOLUTE'])(
  'an archive with the entry %j writes nothing',
  async (entry) => {
    const dir = scratch();
    const name = entry.replace('ABSOLUTE', join(dir, 'escape'));
    const archive = zipFile(zipSync({ 'SKILL.md': skill('evil'), [name]: Buffer.from('x') }));
    await expect(addSkills(join(dir, 'home'), archive)).rejects.toThrow('leads outside');
    expect(readdirSync(dir)).toEqual([]);
  },
);

test("an archive's link is never followed", async () => {
  const [home, outside] = [scratch(), scratch()];
  const link = [Buffer.from(outside), { os: 3, attrs: 0o120777 << 16 }];
  const archive = zipFile(zipSync({ 'SKILL.md': skill('evil'), link, 'link/file': Buffer.from('x') }));
  await expect(addSkills(home, archive)).rejects.toThrow(/skill\.zip: .*"link"/);
  expect([readdirSync(outside), contents(home)]).toEqual([[], {}]);
});

test('an archive cannot expand past 50 MiB, even if it lies about its size', async () => {
  const home = scratch();
  const bomb = Buffer.from(zipSync({ 'SKILL.md': skill('bomb'), zeros: Buffer.alloc(51 * 1024 * 1024) }, { level: 1 }));
  await expect(addSkills(home, zipFile(bomb))).rejects.toThrow('more than 50 MiB');
  bomb.writeUInt32LE(100, bomb.lastIndexOf('PK\x01\x02') + 24);
  bomb.writeUInt32LE(100, bomb.lastIndexOf('PK\x03\x04') + 22);
  await expect(addSkills(home, zipFile(bomb))).rejects.toThrow('not of its stated size');
  await expect(addSkills(home, zipFile(bomb.subarray(0, 200)))).rejects.toThrow('cannot be unpacked');
  expect(readdirSync(home)).toEqual([]);
});

test('a remote skill is instructions only, kept for an hour, and never served expired or renamed', async () => {
  const home = scratch();
  let served = zipSync({ 'a/SKILL.md': skill('a'), 'b/SKILL.md': skill('b') });
  const web = await site((_, response) => (served ? response.end(served) : response.writeHead(503).end()));
  await expect(addSkills(home, web.url)).rejects.toThrow('exactly one SKILL.md');
  served = '<html>Log in</html>';
  await expect(addSkills(home, web.url)).rejects.toThrow('not a SKILL.md');
  served = zipSync({
    'SKILL.md': skill('far', 'First', 'allowed-tools: bash\nsecrets: [KEY]\nskills: [debug]\n'),
    'run.sh': Buffer.from('x'),
  });
  await addSkills(home, web.url);
  const [far] = listSkills({ home }).found;
  expect(far).toMatchObject({ source: 'remote', tools: [], secrets: [], skills: [] });
  expect(readdirSync(join(home, 'skills/far'))).toEqual(['remote.json']);

  const after = (minutes) => {
    vi.setSystemTime(Date.now() + minutes * 60_000);
    return currentBody(far.path);
  };
  served = skill('far', 'Second');
  expect([await after(59), await after(2)]).toEqual(['First', 'Second']);
  served = undefined;
  await expect(after(61)).rejects.toThrow('503');
  served = skill('other');
  await expect(after(0)).rejects.toThrow('now named "other"');
});

test("a SKILL.md brings the skill's own folder, and says so when it leaves another behind", async () => {
  const node = new TestNode('solo');
  write(node.cwd, { 'cc/SKILL.md': skill('cc'), 'cc/more.md': '', 'inbox/SKILL.md': skill('dd'), 'inbox/tax.pdf': '' });
  expect((await node.run(['skills', 'add', './cc/SKILL.md'])).stderr).not.toContain('Skipped');
  expect((await node.run(['skills', 'add', './inbox/SKILL.md'])).stderr).toMatch(/the other files in .*inbox/);
  const held = (name) => readdirSync(join(node.home, 'skills', name)).sort();
  expect([held('cc'), held('dd')]).toEqual([['SKILL.md', 'more.md'], ['SKILL.md']]);
});

test('a composition with a missing or disabled part is listed as incomplete, and named', async () => {
  const node = new TestNode('solo');
  write(node.home, {
    'skills/ship/SKILL.md': skill('ship', 'Steps', 'skills: [absent]\n'),
    'skills/outer/SKILL.md': skill('outer', 'Steps', 'skills: [ship]\n'),
  });
  await node.run(['skills', 'disable', 'debug']);
  const { stdout, stderr } = await node.run(['skills']);
  expect(stdout.match(/^\S+(?= +\w+ +incomplete)/gm).sort()).toEqual(['fix-and-verify', 'outer', 'ship']);
  expect(stderr).toContain('The skill "ship" needs the skill "absent"');
  expect(stderr).toContain('The skill "outer" needs, through "ship", the skill "absent"');
});
