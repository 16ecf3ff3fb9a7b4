import type { PermissionOption, ToolCall } from '../acp/content.ts';
import { isSecret, pathInside } from '../base/paths.ts';
import { covers, type PermissionPolicy } from '../base/policy.ts';
import { meshToolPolicy } from './mesh-tools.ts';
import { AGENT_SETTINGS } from './presets.ts';
import type { PermissionRequest } from './session.ts';
import { pathsOf } from './tool-paths.ts';

export interface Terms {
  policy: PermissionPolicy;
  /** The most that anyone may approve on this node. */
  cap: PermissionPolicy;
  canAsk: boolean;
  /** The agent was given the mesh's tools. */
  delegates?: boolean;
  root: string;
  cwd: string;
}

export type Verdict = 'ask' | { allowed: boolean; reason: 'policy' | 'cap' | 'nobody' };

const READS = ['read', 'search'];
const EDITS = ['edit', 'delete', 'move'];
const PROTECTED = new Set(['.git', '.acpmesh.yaml', ...AGENT_SETTINGS].map((name) => name.toLowerCase()));

const isProtected = (path: string) => path.split(/[\\/]/).some((part) => PROTECTED.has(part.toLowerCase()));

/** The least policy that approves this call. Whatever cannot be shown to be harmless needs the most. */
export function policyNeeded(toolCall: ToolCall, root: string, cwd: string): PermissionPolicy {
  const kind = toolCall.kind ?? 'other';
  if (!READS.includes(kind) && !EDITS.includes(kind)) return 'approve-all';
  const named = pathsOf(toolCall);
  const paths = named.flatMap((path) => (path.startsWith('~') ? [] : (pathInside(root, path, cwd) ?? [])));
  if (named.length === 0 || paths.length < named.length || paths.some(isSecret)) return 'approve-all';
  if (READS.includes(kind)) return 'approve-reads';
  return paths.some((path) => path === '' || isProtected(path)) ? 'approve-all' : 'approve-edits';
}

/** By kind, since ids and order vary. Never an "always" option, which would outlast the request. */
export function optionFor(options: PermissionOption[], allow: boolean): string | undefined {
  return options.find(({ kind }) => kind === (allow ? 'allow_once' : 'reject_once'))?.optionId;
}

export function judge(
  { toolCall, options }: PermissionRequest,
  { policy, cap, canAsk, delegates, root, cwd }: Terms,
): Verdict {
  if (policy === 'deny-all') return { allowed: false, reason: 'policy' };
  const needed = (delegates && meshToolPolicy(toolCall)) || policyNeeded(toolCall, root, cwd);
  if (!covers(cap, needed)) return { allowed: false, reason: 'cap' };
  if (covers(policy, needed) && optionFor(options, true) !== undefined) return { allowed: true, reason: 'policy' };
  return canAsk ? 'ask' : { allowed: false, reason: 'nobody' };
}
