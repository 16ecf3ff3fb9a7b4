import { createHash } from 'node:crypto';

const READ_ALL_UP_TO = 4;

/** The same for the same seed, so that a debate that is resumed asks what it asked before. */
export function shuffled(labels: string[], seed: string): string[] {
  const rank = (label: string) => createHash('sha256').update(`${seed}/${label}`).digest().readUInt32BE();
  return labels.toSorted((a, b) => rank(a) - rank(b));
}

/** Whose positions a debater reads. In a large debate that is the next two in a ring, so each is also read twice. */
export function readingList(reader: string, labels: string[], seed: string): string[] {
  const ring = shuffled(labels, seed);
  const at = ring.indexOf(reader);
  const others = [...ring.slice(at + 1), ...ring.slice(0, at)];
  return shuffled(labels.length > READ_ALL_UP_TO ? others.slice(0, 2) : others, `${seed}/${reader}`);
}
