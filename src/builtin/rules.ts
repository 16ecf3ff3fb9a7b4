// The broker's decisions, apart from its waiting and reporting.
import { join } from 'node:path';
import type { Permission } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import { isSecret, pathInside } from '../base/paths.ts';
import { suggest } from '../base/suggest.ts';
import type { Role } from '../skills/role.ts';
import { Refusal, type Tool, type Workspace } from './tool.ts';

export const MODES = ['execute', 'plan'] as const;
export type Mode = (typeof MODES)[number];

export interface Case {
  permission: Permission;
  inner?: boolean;
  secret: boolean;
  /** A person has allowed such calls for the session. */
  granted: boolean;
  askForReads: boolean;
}

export function checkMode(mode: Mode, permission: Permission): void {
  if (mode === 'plan' && permission !== 'read') throw new Refusal('plan', 'Plan mode allows only reads.');
}

/** Why the call needs no asking, or `ask`. */
export function groundsFor({ permission, inner, secret, granted, askForReads }: Case): 'ask' | 'read' | 'session' {
  if (secret) return 'ask';
  if (permission === 'read' && (inner || !askForReads)) return 'read';
  return granted ? 'session' : 'ask';
}

/** Where `path` really leads, which must be inside the workspace. */
export function confine(workspace: Workspace, path: string): { target: string; secret: boolean } {
  const { root, cwd } = workspace;
  const inner = /^~([/\\]|$)|\0/.test(path) ? undefined : pathInside(root, path, cwd);
  if (inner === undefined) throw new Refusal('workspace', `${path} is outside the workspace, ${root}.`);
  return { target: join(root, inner), secret: secretsOf(workspace)(inner) };
}

/** A test of paths relative to the root. The node's home counts, when the workspace holds it. */
export function secretsOf({ root, home }: Workspace): (inner: string) => boolean {
  const homeAt = pathInside(root, home);
  return (inner) => isSecret(inner) || (homeAt !== undefined && `${inner}/`.startsWith(homeAt && `${homeAt}/`));
}

const simple = (name: string) => name.toLowerCase().replace(/[-_]/g, '');

/** Skills and roles written for other agents use their names for the same tools. */
const OTHER_NAMES: Record<string, string[]> = {
  edit_file: ['edit', 'multiedit'],
  list_dir: ['ls'],
  bash_output: ['bash'],
};

/** Whether a list from a skill or a role names this tool, or its group. */
export function names(list: readonly string[], { name, group }: Pick<Tool, 'name' | 'group'>): boolean {
  const own = ['*', name, group, `mcp__${group}`, `mcp__${group}__*`, ...(OTHER_NAMES[name] ?? [])].map(simple);
  return list.some((entry) => own.includes(simple(entry)));
}

/** A role for another agent may name tools that this one lacks, so it is refused only if it names nothing else. */
export function checkRoleTools({ name, tools = [] }: Role, known: Pick<Tool, 'name' | 'group'>[]): string[] {
  const words = known.flatMap((tool) => [tool.group, tool.name]);
  const problems = tools
    .filter((entry) => !known.some((tool) => names([entry], tool)))
    .map((entry) => `The role "${name}" names "${entry}", which is no tool or group here.${suggest(entry, words)}`);
  if (problems.length === 0 || problems.length < tools.length) return problems;
  throw new MeshError('usage', `${problems.join(' ')} That leaves it no tools. Correct "tools" in the role's file.`);
}

export interface Offer {
  /** Groups that are kept back until `unlocked` names them or their tools. */
  hidden: readonly string[];
  unlocked: readonly string[];
  /** A role's list, which nothing widens. */
  only?: readonly string[];
}

export const isOffered = (tool: Pick<Tool, 'name' | 'group'>, { hidden, unlocked, only }: Offer): boolean =>
  (!hidden.includes(tool.group) || names(unlocked, tool)) && (!only || names(only, tool));
