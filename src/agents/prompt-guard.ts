import { fileURLToPath } from 'node:url';
import type { ContentBlock } from '../acp/content.ts';
import { covers, type PermissionPolicy } from '../base/policy.ts';
import { policyNeeded } from './permissions.ts';
import type { Place } from './session.ts';

const ZERO_WIDTH_SPACE = '\u200b';

/** The slash commands that pass under every policy. Some agents run or read what follows "`" or "@". */
export const SAFE_COMMAND = /^\/(compact|init)(\s[^`@]*)?$/;

function isReadable(uri: string, { root, cwd }: Place, policy: PermissionPolicy): boolean {
  try {
    return covers(
      policy,
      policyNeeded({ toolCallId: '', kind: 'read', locations: [{ path: fileURLToPath(uri) }] }, root, cwd),
    );
  } catch {
    return false;
  }
}

/**
 * Agents act on parts of a prompt without asking: they read linked files, and their slash commands
 * run programs and change settings. What the policy would not approve is turned into plain text.
 */
export function guardPrompt(
  prompt: ContentBlock[],
  place: Place,
  policy: PermissionPolicy,
  hasCommands: boolean,
): ContentBlock[] {
  if (policy === 'approve-all') return prompt;
  const inert = (text: string): ContentBlock => {
    const isCommand = hasCommands && /^\s*\//.test(text) && !(prompt.length === 1 && SAFE_COMMAND.test(text));
    return { type: 'text', text: isCommand ? ZERO_WIDTH_SPACE + text : text };
  };
  return prompt.map((block) => {
    if (block.type === 'text') return inert(block.text);
    if (block.type === 'image') return { ...block, uri: undefined };
    if (block.type !== 'resource_link' || /^https?:/.test(block.uri) || isReadable(block.uri, place, policy))
      return block;
    return inert(block.uri);
  });
}
