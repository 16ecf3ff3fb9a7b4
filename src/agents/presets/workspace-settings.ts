import { lstatSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { lineage } from '../../base/lineage.ts';
import type { Preset } from '../preset.ts';

/** Names of files and directories, at any depth, through which a project configures an agent. */
export const AGENT_SETTINGS: readonly string[] = [
  '.agents',
  '.claude',
  '.claude-plugin',
  '.claude.json',
  '.codex',
  '.env',
  '.gemini',
  '.mcp.json',
  '.opencode',
  'opencode.json',
  'opencode.jsonc',
];

/**
 * The settings that the agent would obey in a session at `cwd`. Agents search upwards, so this does too, as far as
 * `root`: whatever lies above the workspace belongs to the node's own user. Ask before every new, load and resume.
 */
export function obeyedSettings({ obeys }: Preset, root: string, cwd = root): string[] {
  const above = lineage(realpathSync(root)).slice(1);
  return lineage(realpathSync(cwd))
    .filter((dir) => !above.includes(dir))
    .flatMap((dir) => obeys.map((name) => join(dir, name)))
    .filter((path) => lstatSync(path, { throwIfNoEntry: false }));
}
