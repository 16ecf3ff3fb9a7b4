import { expect, test } from 'vitest';
import { check, PROMISES } from '../../bench/faults/checker.ts';

/** One task that `caller` sent to `worker`, with nothing wrong. */
function sound() {
  const node = (name) => ({
    name,
    tasks: [{ id: 't', state: 'completed', turns: 1, text: 'r:1;r:2;r:3;' }],
    load: { 'worker/a': 0 },
    processes: [],
    stuckCheckouts: [],
    surprises: [],
    descriptors: { before: 30, after: 30 },
    peers: { listed: { other: 'member online' }, real: { other: 'member online' } },
  });
  const said = [1, 2, 3].map((n) => ({ type: 'update', text: `r:${n};` }));
  const events = [{ type: 'begin' }, ...said, { type: 'end', turn: 'first', state: 'completed' }];
  return {
    requests: [{ token: 't', id: 't', kind: 'task', caller: 'caller', retries: 0, accepted: true }],
    runs: [{ run: 'r', token: 't', node: 'worker', cwd: '/t', chunks: 3, finished: true }],
    watches: [{ id: 't', node: 'caller', events: events.map((event, i) => ({ ...event, seq: i + 1 })) }],
    nodes: [node('caller'), node('worker')],
  };
}

const set = Object.assign;
const runAgain = ({ runs }) => runs.push({ ...runs[0], run: 'again' });

const BREAKS = {
  'no accepted task is lost': {
    'its caller forgot it': ({ nodes }) => nodes[0].tasks.pop(),
    'its node lost track of it': ({ nodes }) => set(nodes[0].tasks[0], { error: 'worker lost track of the task.' }),
    'it completed though its agent never finished': ({ runs }) => set(runs[0], { finished: false }),
  },
  'nothing runs more often than was asked': {
    'it ran twice': runAgain,
    'it was refused and ran': ({ requests }) => set(requests[0], { accepted: false }),
  },
  'all nodes agree on one ending': {
    'the states differ': ({ nodes }) => set(nodes[1].tasks[0], { state: 'failed' }),
    'the answers differ': ({ nodes }) => set(nodes[1].tasks[0], { text: 'r:1;' }),
    'it never ended': ({ nodes }) => nodes.map(({ tasks }) => set(tasks[0], { state: 'running' })),
    'a node missed a follow-up': ({ nodes }) => set(nodes[1].tasks[0], { turns: 2, text: 'more' }),
    'a turn ended twice': ({ watches: [{ events }] }) => events.push({ ...events[4], seq: 6 }),
    'a watcher saw no ending': ({ watches }) => watches[0].events.pop(),
  },
  'no watcher sees a gap or a repeat': {
    'a number is skipped': ({ watches }) => set(watches[0].events[4], { seq: 6 }),
    'a chunk is missing': ({ watches }) => set(watches[0].events[2], { text: '' }),
    'the last chunk is missing': ({ watches }) => set(watches[0].events[3], { text: '' }),
    'a chunk comes twice': ({ watches }) => set(watches[0].events[2], { text: 'r:2;r:2;' }),
  },
  'no slot leaks': { 'one is held': ({ nodes }) => set(nodes[1].load, { 'worker/a': 1 }) },
  'no process leaks': { 'one is left': ({ nodes }) => nodes[1].processes.push('1 node') },
  'no checkout leaks': { 'one is stuck': ({ nodes }) => nodes[1].stuckCheckouts.push('/1') },
  'no descriptor leaks': { 'some stay open': ({ nodes }) => set(nodes[1].descriptors, { after: 34 }) },
  'membership converges': {
    'a removed node is listed': ({ nodes }) => set(nodes[1].peers.listed, { x: 'member online' }),
  },
  'no node meets an unexpected error': { 'one is logged': ({ nodes }) => nodes[1].surprises.push('unexpected error') },
};

test('sound evidence passes, with a second run if a retry was asked for', () => {
  const evidence = sound();
  expect(check(evidence)).toEqual([]);
  evidence.requests[0].retries = 1;
  runAgain(evidence);
  expect(check(evidence)).toEqual([]);
});

test.each(PROMISES)('the checker finds each way to break "%s", and blames that promise alone', (promise) => {
  for (const [how, spoil] of Object.entries(BREAKS[promise])) {
    const evidence = sound();
    spoil(evidence);
    expect([...new Set(check(evidence).map((found) => found.promise))], how).toEqual([promise]);
  }
});
