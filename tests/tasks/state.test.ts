import fc from 'fast-check';
import { expect, test } from 'vitest';
import { textChunk } from '../../src/acp/updates.ts';
import { openDatabase } from '../../src/base/database.ts';
import { Journal } from '../../src/tasks/journal.ts';
import { newRecord } from '../../src/tasks/record.ts';
import { applyEvent, isOpen } from '../../src/tasks/state.ts';
import { ENDED_STATES } from '../../src/tasks/task.ts';
import { TaskStore } from '../../src/tasks/task-store.ts';
import { scratch } from '../support/nodes.ts';
import { holds } from '../support/property.ts';

const record = (id = 't') => newRecord({ id, kind: 'task', title: '', caller: 'a', callerId: 'a' }, {}, 0);
const prompt = (id) => ({
  type: 'prompt',
  turn: { id, prompt: [], permissions: 'deny-all', ask: true },
  by: 'a',
  at: 0,
});
const turn = fc.constantFrom('0', '1', '2');
const request = fc.constantFrom('x', 'y');
const event = fc.oneof(
  fc.constant('prompt'),
  fc.record({ type: fc.constantFrom('accepted', 'begin'), turn }),
  fc.record({ type: fc.constant('end'), turn, state: fc.constantFrom(...ENDED_STATES) }),
  request.map((id) => ({ type: 'request', request: { id } })),
  fc.record({ type: fc.constant('decision'), request }),
  fc.record({ type: fc.constant('link'), up: fc.boolean() }),
  fc.string({ unit: 'binary' }).map((text) => ({ type: 'update', update: { ...textChunk(`${text}\0`), _meta: {} } })),
);
const history = fc.array(event, { maxLength: 40, size: 'max' }).map((events) => {
  let turns = 0;
  return ['prompt', ...events].map((one) => (one === 'prompt' ? prompt(String(turns++)) : one));
});

test('a task is open exactly while a turn is, and only a new prompt changes an ended task', () => {
  holds(
    fc.property(history, (events) => {
      const progress = record();
      for (const next of events) {
        const before = progress.task.state;
        applyEvent(progress, next);
        const { state, requests } = progress.task;
        expect(ENDED_STATES.includes(state)).toBe(!isOpen(progress));
        if (ENDED_STATES.includes(before) && next.type !== 'prompt') expect(state).toBe(before);
        if (state !== 'unreachable') expect(state === 'waiting').toBe(requests.length > 0);
      }
    }),
  );
});

test('a reader at any position gets each later event once, from memory or from disk, and nothing unstored', () => {
  const db = openDatabase(`${scratch()}/db`);
  let tasks = 0;
  holds(
    fc.property(history, fc.infiniteStream(fc.boolean()), fc.nat(40), (events, coin, after) => {
      const [journal, id] = [new Journal(new TaskStore(db)), `t${tasks++}`];
      journal.create(record(id));
      let stored = 0;
      for (const [i, next] of events.entries()) {
        journal.append(id, next);
        expect(journal.batch(id, 0).last).toBe(stored);
        if (i < events.length - 1 && coin.next().value) continue;
        journal.flush();
        stored = i + 1;
      }
      const reopened = new Journal(new TaskStore(db));
      for (const reader of [journal, reopened]) expect(reader.batch(id, after).events).toEqual(events.slice(after));
      expect(reopened.get(id)).toEqual(journal.get(id));
    }),
    100,
  );
});

test('events wait out a full disk, unseen, and are then stored whole', async () => {
  const db = openDatabase(`${scratch()}/db`);
  const journal = new Journal(new TaskStore(db));
  db.exec('PRAGMA max_page_count = 1');
  journal.create(record());
  journal.append('t', { type: 'update', update: textChunk('x'.repeat(100_000)) });
  await expect(journal.stored()).rejects.toMatchObject({ code: 'storage' });
  expect(journal.batch('t', 0).events).toEqual([]);
  db.exec('PRAGMA max_page_count = 100000');
  await journal.stored();
  expect(journal.batch('t', 0).events).toHaveLength(1);
});

test('a follow-up that was refused is not hidden by the turn before it completing later', () => {
  const record = newRecord({ id: 't', kind: 'task', title: '', caller: 'a', callerId: 'a' }, {});
  const prompt = (id) => ({ type: 'prompt', turn: { id } });
  const end = (turn, state, error) => ({ type: 'end', turn, state, error });
  const error = { code: 'storage', message: 'The disk is full.' };
  for (const event of [prompt('1'), prompt('2'), end('2', 'failed', error), end('1', 'completed')])
    applyEvent(record, event);
  expect(record.task).toMatchObject({ state: 'failed', error });
  for (const event of [prompt('3'), end('3', 'completed')]) applyEvent(record, event);
  expect(record.task).toMatchObject({ state: 'completed', error: undefined });
});
