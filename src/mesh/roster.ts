import { type Admission, isFounding, type MeshRecord, type Removal } from './records.ts';

export interface Roster {
  /** The nodes that belong, each with the admission that counts. */
  nodes: Map<string, Admission>;
  removed: Set<string>;
}

const voids = (removal: Removal, record: MeshRecord) =>
  removal.node === record.by && removal !== record && !removal.known.includes(record.sig);

function groupBy<T>(items: T[], key: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.get(key(item))?.push(item) ?? groups.set(key(item), [item]);
  return groups;
}

/** The records that lead back to the founder through members, when exactly `removals` are in force. */
function standing(records: MeshRecord[], removals: Removal[]): Set<MeshRecord> {
  const against = groupBy(removals, ({ node }) => node);
  const bySigner = groupBy(records, ({ by }) => by);
  const found = new Set(records.filter(isFounding).slice(0, 1));
  for (const record of found) {
    if (record.type !== 'admit' || record.role !== 'member') continue;
    for (const signed of bySigner.get(record.node) ?? []) {
      if (!against.get(signed.by)?.some((removal) => voids(removal, signed))) found.add(signed);
    }
    bySigner.delete(record.node);
  }
  return found;
}

/** When each member joined. A signer chooses `at`, so nobody counts as earlier than whoever admitted them. */
function seniority(records: Set<MeshRecord>): Map<string, number> {
  const since = new Map<string, number>();
  for (let changed = true; changed; ) {
    changed = false;
    for (const record of records) {
      if (record.type !== 'admit' || record.role !== 'member') continue;
      const time = isFounding(record) ? 0 : Math.max(record.at, (since.get(record.by) ?? Infinity) + 1);
      if (time >= (since.get(record.node) ?? Infinity)) continue;
      since.set(record.node, time);
      changed = true;
    }
  }
  return since;
}

/** The records that some member signed, whether or not they still count. Nothing else is worth keeping. */
export const connected = (records: MeshRecord[]): Set<MeshRecord> => standing(records, []);

/** The removals in force. Where they undo one another in a circle, the latest member's gives way. */
function settle(records: MeshRecord[]): Removal[] {
  const possible = connected(records);
  const since = seniority(possible);
  const rank = ({ by }: Removal) => since.get(by) ?? 0;
  let open = records
    .filter((record): record is Removal => record.type === 'remove' && possible.has(record))
    .sort((a, b) => rank(b) - rank(a) || (a.by < b.by ? 1 : a.by > b.by ? -1 : 0));
  const inForce: Removal[] = [];
  while (open.length > 0) {
    const [atBest, atWorst] = [standing(records, inForce), standing(records, [...inForce, ...open])];
    const disputed = open.filter((removal) => atBest.has(removal) && !atWorst.has(removal));
    inForce.push(...open.filter((removal) => atWorst.has(removal)));
    const loser = disputed.length === open.length ? latestInCircle(records, inForce, open) : undefined;
    open = disputed.filter((removal) => removal !== loser);
  }
  return inForce;
}

/** A removal that is only downstream of a dispute must wait for its result, not lose it. */
function latestInCircle(records: MeshRecord[], inForce: Removal[], open: Removal[]): Removal | undefined {
  const undoes = new Map(
    open.map((removal) => {
      const left = standing(records, [...inForce, removal]);
      return [removal, open.filter((other) => !left.has(other))];
    }),
  );
  const inCircle = (start: Removal) => {
    const reached = new Set(undoes.get(start));
    for (const removal of reached) for (const next of undoes.get(removal) ?? []) reached.add(next);
    return reached.has(start);
  };
  return open.find(inCircle) ?? open[0];
}

/** Who belongs, given a mesh's authentic records. It depends on the set alone, so all nodes converge. */
export function rosterOf(unordered: MeshRecord[]): Roster {
  const records = unordered.toSorted((a, b) => a.at - b.at || (a.sig < b.sig ? -1 : 1));
  const removals = settle(records);
  const removed = new Set(removals.map(({ node }) => node));
  const nodes = new Map<string, Admission>();
  for (const record of standing(records, removals)) {
    if (record.type !== 'admit' || removed.has(record.node)) continue;
    if (nodes.get(record.node)?.role !== 'member') nodes.set(record.node, record);
  }
  return { nodes, removed };
}
