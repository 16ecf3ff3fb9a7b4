import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { validate } from '../base/validate.ts';
import { Addresses } from './addresses.ts';
import { Card } from './card.ts';
import { NodeId } from './identity.ts';
import { MAX_RECORDS, MeshRecords, NodeName } from './records.ts';

/** Raised whenever two nodes of different releases could misread each other. */
export const PROTOCOL = 1;

/** The keys are counted first, since every bad one would be reported. */
const byNode = <S extends z.ZodType>(value: S) =>
  z.preprocess(
    (input, context) => {
      if (typeof input === 'object' && Object.keys(input ?? {}).length > MAX_RECORDS)
        context.addIssue(`Expected at most ${MAX_RECORDS} nodes`);
      return input;
    },
    z.record(NodeId, value),
  );

/** Records and addresses that spread from node to node. */
export const News = z.object({
  records: MeshRecords,
  book: byNode(Addresses),
  /** Whether the sender is a relay, and each worker that it has a link to. */
  relays: byNode(z.boolean()).default({}),
});
export type News = z.infer<typeof News>;

/** The first message each way on a link. A stranger is told only the name. */
export const Greeting = z.object({
  protocol: z.literal(PROTOCOL),
  name: NodeName,
  /** Sent to a node that no longer belongs, so that it can tell. */
  proof: MeshRecords.optional(),
  peer: News.extend({ run: z.string().max(64), port: z.int().min(1).max(65_535), card: Card }).optional(),
});
export type Greeting = z.infer<typeof Greeting>;

export const JoinRequest = z.object({ protocol: z.literal(PROTOCOL), name: NodeName, secret: z.string().max(64) });

export const JoinAnswer = News.extend({ online: z.array(NodeId).max(5000) });

/** Checks the protocol before the rest, whose shape depends on it. */
export function readOpening<S extends z.ZodType>(schema: S, message: unknown): z.output<S> {
  const theirs = (message as { protocol?: unknown } | null | undefined)?.protocol;
  if (typeof theirs === 'number' && theirs !== PROTOCOL) {
    const text = `The two nodes speak different mesh protocols (${PROTOCOL} and ${theirs}). Install the same acpmesh on both.`;
    throw new MeshError('version_mismatch', text);
  }
  return validate(schema, message, 'greeting');
}
