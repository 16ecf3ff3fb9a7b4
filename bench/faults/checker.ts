// Holds a fault run's evidence against the promises. It uses none of the product's code.
import { isDeepStrictEqual } from 'node:util';
import { chunkOf, type Evidence, type Run, type View, type Watch } from './evidence.ts';

const ENDED = ['completed', 'failed', 'cancelled', 'interrupted'];
/** What a node may open once and keep, such as the pipe on which it hears of its children. */
const LAZY_DESCRIPTORS = 3;

type Check = (evidence: Evidence) => Iterable<string>;

function groupBy<T>(items: T[], key: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(key(item)) ?? [];
    groups.set(key(item), group);
    group.push(item);
  }
  return groups;
}

const outputOf = ({ run, chunks }: Run) => Array.from({ length: chunks }, (_, i) => chunkOf(run, i + 1)).join('');

function viewsOf({ nodes }: Evidence): Map<string, (View & { node: string })[]> {
  const views = nodes.flatMap(({ name, tasks }) => tasks.map((task) => ({ ...task, node: name })));
  return groupBy(views, ({ id }) => id);
}

function* lost(evidence: Evidence) {
  const views = viewsOf(evidence);
  const children = groupBy([...views.values()].flat(), ({ parent = '' }) => parent);
  const runs = groupBy(evidence.runs, ({ token }) => token);
  const accepted = evidence.requests.filter((request) => request.accepted);
  // A task shows the answer to its latest turn.
  for (const { id, token, kind, caller } of new Map(accepted.map((request) => [request.id, request])).values()) {
    const view = views.get(id)?.find(({ node }) => node === caller);
    if (!view) yield `${caller} accepted ${id}, and no longer has it`;
    else if (view.error?.includes('lost track')) yield `${id}: ${view.error}`;
    const done = (runs.get(token) ?? []).filter(({ finished }) => finished).map(outputOf);
    const answers = { task: view ? [view] : [], fanout: children.get(id) ?? [], debate: [] }[kind];
    for (const { state, text } of answers) {
      if (state === 'completed' && !done.includes(text)) yield `${id} completed with an answer that no agent finished`;
    }
  }
}

function* repeated({ requests, runs }: Evidence) {
  const asked = new Map(requests.map((request) => [request.token, request]));
  const keyOf = ({ token, node }: Run) => (asked.get(token)?.kind === 'fanout' ? `${token} on ${node}` : token);
  for (const [key, all] of groupBy(runs, keyOf)) {
    const { accepted = true, retries = 0 } = asked.get(all[0]?.token ?? '') ?? {};
    const allowed = accepted ? 1 + retries : 0;
    if (all.length > allowed) yield `${key} ran ${all.length} times, where ${allowed} were allowed`;
  }
}

/** A follow-up that was refused, or cancelled before it left, is known to its sender alone. */
function informed<T extends View>(views: T[]): T[] {
  // It has no answer of its own: there is none, or that of the turn which was running when it was refused.
  const unanswered = (view: T) =>
    view.text === '' || views.some(({ turns, text }) => turns < view.turns && text === view.text);
  const unsent = views.find((view) => view.turns > 1 && unanswered(view) && /^(failed|cancelled)$/.test(view.state));
  return views.filter(({ turns, state }) => !unsent || turns >= unsent.turns || !ENDED.includes(state));
}

function* disputed(evidence: Evidence) {
  const views = new Map([...viewsOf(evidence)].map(([id, all]) => [id, informed(all)]));
  for (const [id, all] of views) {
    const states = all.map(({ node, state }) => `${state} on ${node}`).join(', ');
    if (new Set(all.map(({ state }) => state)).size > 1 || all.some(({ state }) => !ENDED.includes(state)))
      yield `${id} is ${states}`;
    else if (new Set(all.map(({ text }) => text)).size > 1) yield `${id} has different answers: ${states}`;
  }
  const callers = new Map(evidence.requests.map(({ id, caller }) => [id, caller]));
  for (const { id, node, events } of evidence.watches) {
    // Only the caller's watchers follow a task from one attempt to the next.
    if (node !== callers.get(id) && views.get(id)?.some(({ moved }) => moved)) continue;
    const ends = events.filter(({ type }) => type === 'end');
    // A follow-up that is refused ends before the first turn does, and still decides the state.
    const refused = ends.length > 1 && ends.at(-1)?.turn === 'first' && ends.at(-1)?.state === 'completed';
    const [seen, final] = [
      ends.at(refused && ends.at(-2)?.state === 'failed' ? -2 : -1)?.state,
      views.get(id)?.[0]?.state,
    ];
    // A follow-up can reach the running node after another member has seen the first turn end.
    const early = node !== callers.get(id) && ends.length > 0 && ends.length < (views.get(id)?.[0]?.turns ?? 0);
    if (new Set(ends.map(({ turn }) => turn)).size < ends.length) yield `a turn of ${id} ended twice on ${node}`;
    else if (final && !early && seen !== final)
      yield `a watcher on ${node} saw ${id} end as ${seen}, but it is ${final}`;
  }
}

/** What was said in each run of the agent, and whether the watcher was told that this was all. */
function hearings({ events }: Watch): { text: string; whole: boolean }[] {
  const heard = [{ text: '', whole: false }];
  for (const { type, text = '', state } of events) {
    const [latest] = heard;
    if (type === 'begin') heard.unshift({ text: '', whole: false });
    else if (latest) Object.assign(latest, { text: latest.text + text, whole: latest.whole || state === 'completed' });
  }
  return heard;
}

function* garbled({ watches, runs, requests }: Evidence) {
  const outputs = new Map(runs.map((run) => [run.run, outputOf(run)]));
  const groups = new Set(requests.filter(({ kind }) => kind !== 'task').map(({ id }) => id));
  for (const watch of watches) {
    const who = `a watcher of ${watch.id} on ${watch.node}`;
    if (watch.events.some(({ seq }, i) => seq !== i + 1)) yield `${who} got events out of sequence`;
    for (const { text, whole } of groups.has(watch.id) ? [] : hearings(watch)) {
      const said = outputs.get(text.split(':')[0] ?? '') ?? '';
      if (whole ? text !== said : !said.startsWith(text))
        yield `${who} heard "${text}", where the agent said "${said}"`;
    }
  }
}

const checks = {
  'no accepted task is lost': lost,
  'nothing runs more often than was asked': repeated,
  'all nodes agree on one ending': disputed,
  'no watcher sees a gap or a repeat': garbled,
  'no slot leaks': ({ nodes }) =>
    nodes.flatMap(({ name, load }) =>
      Object.entries(load).flatMap(([agent, turns]) => (turns > 0 ? `${name} counts ${turns} turns on ${agent}` : [])),
    ),
  'no process leaks': ({ nodes }) => nodes.flatMap(({ name, processes }) => processes.map((one) => `${name}: ${one}`)),
  'no checkout leaks': ({ nodes }) => nodes.flatMap(({ stuckCheckouts }) => stuckCheckouts),
  'no descriptor leaks': ({ nodes }) =>
    nodes.flatMap(({ name, descriptors: { before, after } }) =>
      after > before + LAZY_DESCRIPTORS ? `${name} went from ${before} descriptors to ${after}` : [],
    ),
  'membership converges': ({ nodes }) =>
    nodes.flatMap(({ name, peers: { listed, real } }) =>
      isDeepStrictEqual(listed, real) ? [] : `${name} lists ${JSON.stringify(listed)}, not ${JSON.stringify(real)}`,
    ),
  'no node meets an unexpected error': ({ nodes }) =>
    nodes.flatMap(({ name, surprises }) => surprises.map((line) => `${name}: ${line.slice(0, 1000)}`)),
} satisfies Record<string, Check>;

export interface Violation {
  promise: keyof typeof checks;
  detail: string;
}

export const PROMISES = Object.keys(checks) as Violation['promise'][];

export const check = (evidence: Evidence): Violation[] =>
  PROMISES.flatMap((promise) => [...checks[promise](evidence)].map((detail) => ({ promise, detail })));
