import { expect, test } from 'vitest';
import { parseFrontMatter } from '../../src/skills/front-matter.ts';

const parse = (text) => parseFrontMatter(Buffer.from(text), 'SKILL.md', 'folder');

test.each([
  ['name: pdf\ndescription: Use when: a PDF is named, or #2', 'Use when: a PDF is named, or #2'],
  ['name: pdf\ndescription: "Quoted: fine"\nlicense: MIT\nhooks:\n  a: [1, {b: c}]', 'Quoted: fine'],
  ['Name: PDF\nDescription: >\n  Folded: over\n\n  lines', 'Folded: over lines'],
  ['name: pdf\ndescription: Goes on\n  to the next: line', 'Goes on to the next: line'],
  ['name: pdf\ndescription:\n  Starts below: with a colon\n  and goes on', 'Starts below: with a colon and goes on'],
  ['name: pdf\ndescription: "Smart" quotes: *star*\nargument-hint: [file] [page]', '"Smart" quotes: *star*'],
  ['# a comment\n\nname: pdf # short\nmetadata:\n\tversion: 1.0\ndescription: [beta] Reads', '[beta] Reads'],
])('%j loads, also as Windows saves it', (fields, description) => {
  const text = `---\n${fields}\n---\n\nDo it.\n\n---\nMore.\n`;
  for (const saved of [text, `\ufeff\r\n${text.replaceAll('\n', '\r\n')}`])
    expect(parse(saved)).toMatchObject({ name: 'pdf', description, body: 'Do it.\n\n---\nMore.' });
});

test('without front matter, the folder and the first line stand in', () => {
  expect(parse('# Fill forms\n\nSteps')).toMatchObject({ name: 'folder', description: 'Fill forms' });
});

test.each([
  'tools: Read, Bash(git add:*)',
  'tools: [Read, Bash]',
  'tools:\n  - Read\n  - Bash',
  'tools:\n- Read\n- Bash',
  'tools: Read Bash',
])('%j is a list', (fields) => expect(parse(`---\n${fields}\n---\n`).list('tools')).toEqual(['Read', 'Bash']));

test.each([
  ['---\nname: ../../up\n---\n', /cannot be its name/],
  ['---\nname: a\n', /no closing/],
  ['---\nname: a\nname: b\n---\n', /not valid YAML/],
  [Buffer.from('\ufeff---\n', 'utf16le'), /not UTF-8/],
  [Buffer.alloc(300_000, 'a'), /larger than 256 KiB/],
])('a bad file is refused by name (%#)', (text, message) => {
  expect(() => parse(text)).toThrow(new RegExp(`^SKILL.md: .*${message.source}`));
});
