import { expect, test } from 'vitest';
import { textChunk } from '../../src/acp/updates.ts';
import { cut } from '../../src/web/tasks/cutting.ts';
import { Story } from '../../src/web/tasks/story.ts';

const say = (text) => ({ type: 'update', update: textChunk(text) });
const prompt = (id) => ({ type: 'prompt', turn: { id, prompt: [{ type: 'text', text: id }] }, by: 'laptop' });
const call = (sessionUpdate, fields) => ({ type: 'update', update: { sessionUpdate, toolCallId: 't', ...fields } });

function entriesOf(...events) {
  const story = new Story();
  for (const event of events) story.read(event);
  return story.sheets.flat();
}

test.each([
  ['paragraphs', 'Some words.\n\n'],
  ['lines', 'Some words.\n'],
  ['one line', 'x😀'],
])('long text of %s is cut into bounded pieces that lose nothing', (_, unit) => {
  const text = unit.repeat(30_000);
  const pieces = cut(text);
  expect(pieces.join('')).toBe(text);
  expect(pieces.filter((piece) => piece.length > 12_000 || !piece.isWellFormed())).toEqual([]);
  expect(entriesOf(...text.match(/.{1,700}/gsu).map(say)).map((entry) => entry.text)).toEqual(pieces);
});

test('a code block that is cut goes on as a code block', () => {
  const pieces = cut(`~~~~js\n${'let a;\n\n```\n'.repeat(3000)}~~~~\n\n${'Prose.\n\n'.repeat(2000)}`);
  const ofCode = pieces.filter((piece) => piece.includes('let a'));
  expect(ofCode.length).toBeGreaterThan(2);
  expect(pieces.filter((piece) => piece.startsWith('~~~~'))).toEqual(ofCode);
});

test('a follow-up that was sent during a turn shows after that turn', () => {
  const [begin, end] = ['begin', 'end'].map((type) => (turn) => ({ type, turn }));
  const entries = entriesOf(
    prompt('one'),
    begin('one'),
    say('a'),
    prompt('two'),
    say('b'),
    end('one'),
    begin('two'),
    say('c'),
  );
  expect(entries.map(({ text, type }) => text ?? type)).toEqual(['one', 'ab', 'end', 'two', 'c']);
});

test('updates join their tool call, and an id that is used again starts another', () => {
  const entries = entriesOf(
    call('tool_call', { title: 'first' }),
    call('tool_call_update', { status: 'completed' }),
    call('tool_call_update', { rawOutput: 'late' }),
    call('tool_call', { title: 'second' }),
  );
  expect(entries).toMatchObject([
    { call: { title: 'first', status: 'completed', rawOutput: 'late' } },
    { call: { title: 'second' } },
  ]);
});
