import { type BuiltinSettings, TOOL_GROUPS } from '../../base/builtin-settings.ts';
import type { Tool } from '../tool.ts';
import { commandTools } from './commands.ts';
import { conversationTools } from './conversation.ts';
import { fileTools } from './files.ts';
import { memoryTools } from './memory.ts';
import { searchTools } from './search.ts';
import { webFetch, webSearch } from './web.ts';

const ALWAYS = [...fileTools, ...searchTools, ...commandTools, webFetch, ...conversationTools, ...memoryTools];

/** Every tool that some settings would give. */
export const TOOL_NAMES: Pick<Tool, 'name' | 'group'>[] = [...ALWAYS, { name: 'web_search', group: 'web' }];

/** The agent's own tools that its settings give it, hidden ones included. */
export function ownTools({ tools = [...TOOL_GROUPS], hiddenTools = [], search }: BuiltinSettings): Tool[] {
  const all = search ? [...ALWAYS, webSearch(search)] : ALWAYS;
  return all.filter(({ group }) => [...tools, ...hiddenTools].includes(group));
}
