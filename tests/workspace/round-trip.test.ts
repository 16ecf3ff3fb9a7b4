import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mergeInto } from '../../src/workspace/merge.ts';
import { Store } from '../../src/workspace/store.ts';
import { shown, steps, testAgent } from '../support/agents.ts';
import { commitAll, contents, git, repository } from '../support/git.ts';
import { scratch, startMesh } from '../support/nodes.ts';
import { holds } from '../support/property.ts';

const utf8 = (text) => Buffer.from(text).toString('latin1');
const NOT_UTF8 = process.platform === 'linux' ? ['caf\xe9'] : [];
const name = fc.constantFrom(
  'a',
  'b',
  'x.txt',
  'with space',
  '-rf',
  '"quoted"',
  'new\nline',
  'tab\t',
  '*',
  ':(top)',
  '$(id)',
  'back\\slash',
  utf8('日本語'),
  ...NOT_UTF8,
);
const content = fc.oneof(
  fc.constantFrom(
    '',
    'lf\nlf\n',
    'crlf\r\ncrlf\r\n',
    'mixed\r\nend\n',
    '$Id$\n',
    '\xef\xbb\xbfbom',
    '*#!/bin/sh\n',
    '@a',
    '@/etc/hosts',
    '@../..',
  ),
  fc.uint8Array({ minLength: 1, maxLength: 200 }).map((bytes) => `\0${Buffer.from(bytes).toString('latin1')}`),
);
const files = fc.array(
  fc.tuple(
    fc.array(name, { minLength: 1, maxLength: 3 }).map((parts) => parts.join('/')),
    content,
  ),
  { maxLength: 10 },
);
const settings = fc.subarray([
  'core.autocrlf=true',
  'core.eol=crlf',
  'core.fileMode=false',
  'core.symlinks=false',
  'core.quotePath=false',
  'core.splitIndex=true',
  'diff.noprefix=true',
]);
const attributes = fc.constantFrom('', '* text=auto\n', '*.txt text eol=crlf\n', '* ident\n');

/** Makes `dir` hold exactly these files. A later path replaces whatever is in its way. */
function lay(dir, list) {
  for (const entry of readdirSync(dir, 'buffer')) {
    if (!['.git', '.gitattributes'].includes(String(entry)))
      rmSync(Buffer.concat([Buffer.from(`${dir}/`), entry]), { recursive: true });
  }
  const at = (path) => Buffer.from(`${dir}/${path}`, 'latin1');
  const clashes = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
  for (const [path, text] of list.filter(([path], i) => !list.slice(i + 1).some(([later]) => clashes(path, later)))) {
    mkdirSync(at(path.replace(/[^/]*$/, '')), { recursive: true });
    if (text.startsWith('@')) symlinkSync(text.slice(1), at(path));
    else
      writeFileSync(at(path), text.replace(/^\*/, ''), {
        encoding: 'latin1',
        mode: text.startsWith('*') ? 0o755 : 0o644,
      });
  }
}

test('any tree and any edits make the round trip byte for byte, whatever git settings either user has', {
  timeout: 180_000,
}, async () => {
  const { laptop, gpu } = await startMesh({
    laptop: {},
    gpu: { agents: { a: testAgent({ store: scratch() }, { reuse: true }) } },
  });
  const [api, repo] = [await laptop.api(), repository({})];
  await holds(
    fc.asyncProperty(
      files,
      files,
      files,
      fc.nat(3),
      settings,
      settings,
      attributes,
      async (committed, dirty, edits, renamed, ours, theirs, rules) => {
        for (const [node, chosen] of [
          [laptop, ours],
          [gpu, theirs],
        ]) {
          writeFileSync(
            join(node.env.HOME, '.gitconfig'),
            chosen.map((setting) => `[${setting.replace('.', ']\n')}\n`).join(''),
          );
        }
        writeFileSync(join(repo, '.gitattributes'), rules);
        lay(repo, committed);
        commitAll(repo);
        const sent = [...committed.slice(1), ...dirty];
        lay(repo, sent);

        const go = join(scratch(), 'go');
        const task = await api.delegate({ to: 'gpu', cwd: repo, prompt: steps({ tell: 'cwd' }, { until: go }) });
        await expect.poll(shown(laptop, task.id)).toMatchObject({ text: expect.stringContaining('/') });
        const checkout = JSON.parse((await api.show(task)).text);
        const arrived = contents(checkout);
        lay(checkout, [
          ...sent.slice(renamed),
          ...sent.slice(0, renamed).map(([path, text]) => [`moved/${path}`, text]),
          ...edits,
        ]);
        const edited = contents(checkout);
        writeFileSync(go, '');
        expect(await api.wait(task)).toMatchObject({ state: 'completed' });
        expect(arrived).toEqual(contents(repo));
        await api.apply({ id: task.id, cwd: repo });
        expect(contents(repo)).toEqual(edited);
      },
    ),
    40,
  );
});

test.each(['.git', '.GIT', '..', 'git~1', '.g\u200cit'])('a crafted result cannot write under "%s"', async (folder) => {
  const repo = repository({ a: '' });
  const store = new Store(join(scratch(), 'store')).create(false);
  const blob = await store.git.line(['hash-object', '-w', '--stdin'], { input: 'planted' });
  const inner = await store.git.line(['mktree'], { input: `100644 blob ${blob}\tplanted\n` });
  const crafted = await store.git.line(['mktree'], {
    input: `040000 tree ${inner}\t${utf8(folder)}\n100644 blob ${blob}\tharmless\n`,
  });
  const before = contents(join(repo, '..'), { withGit: true });
  await expect(mergeInto(store, repo, [await store.git.line(['mktree'])], crafted)).rejects.toMatchObject({
    code: 'forbidden',
  });
  expect([contents(join(repo, '..'), { withGit: true }), git(repo, 'status', '--short')]).toEqual([before, '']);
});
