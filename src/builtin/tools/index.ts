import { type BuiltinSettings, TOOL_GROUPS } from '../../base/builtin-settings.ts';
import type { Tool } from '../tool.ts';
import { commandTools } from './commands.ts';
import { conversationTools } from './conversation.ts';
import { fileTools } from './files.ts';
import { memoryTools } from './memory.ts';
import { searchTools } from './search.ts';
import { webFetch, webSearch } from './web.ts';

/** The agent's own tools that its settings give it, hidden ones included. */
export function ownTools({ tools = [...TOOL_GROUPS], hiddenTools = [], search }: BuiltinSettings): Tool[] {
  const web = search ? [webFetch, webSearch(search)] : [webFetch];
  const all = [...fileTools, ...searchTools, ...commandTools, ...web, ...conversationTools, ...memoryTools];
  return all.filter(({ group }) => [...tools, ...hiddenTools].includes(group));
}
