import { createHash } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readText } from '../base/files.ts';
import { YamlFile } from '../base/yaml-file.ts';
import type { Store } from './store.ts';
import type { Tree } from './tree.ts';

export const ProjectFile = z.strictObject({
  version: z.literal(1, 'This file is for a newer acpmesh').default(1),
  setup: z
    .string()
    .min(1)
    .max(10_000)
    .optional()
    .describe('A shell command to run in a checkout before the agent starts'),
});

export const digestOf = (...parts: string[]): string =>
  createHash('sha256').update(parts.join('\0')).digest('hex').slice(0, 16);

const approvalOf = (store: Store, command: string) => join(store.dir, `approved-${digestOf(command)}`);

/** A repository may be a stranger's, so its command runs unasked only once a person has approved that exact text. */
export function readSetup(root: string, store: Store): Tree['setup'] {
  const path = join(root, '.acpmesh.yaml');
  const text = readText(path);
  const command = text === undefined ? undefined : new YamlFile(path, text).parse(ProjectFile).setup;
  return command === undefined ? undefined : { command, approved: existsSync(approvalOf(store, command)) };
}

export const approveSetup = (store: Store, command: string): void => writeFileSync(approvalOf(store, command), '');
