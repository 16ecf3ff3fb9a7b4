import type { ContentBlock, SessionUpdate } from '../../acp/content.ts';
import { SAFE_COMMAND } from '../../agents/prompt-guard.ts';
import { MeshError } from '../../base/errors.ts';
import { type GROUPS, isGroup } from './destination.ts';

const OWN = [
  { name: 'fanout', description: "Give one task to every node's default agent", input: { hint: 'task' } },
  { name: 'debate', description: 'Have several agents debate a question', input: { hint: 'question' } },
];

/** The mesh's slash commands, then those of the agent's that would work. `guarded` is as in `guardPrompt`. */
export function commandsUpdate(agents: unknown = [], guarded = false): SessionUpdate {
  const passed = (Array.isArray(agents) ? agents : []).filter(
    (command) =>
      typeof command?.name === 'string' &&
      !isGroup(command.name) &&
      (!guarded || SAFE_COMMAND.test(`/${command.name}`)),
  );
  return { sessionUpdate: 'available_commands_update', availableCommands: [...OWN, ...passed] };
}

/** Takes one of the mesh's commands off the start of a prompt. */
export function takeCommand(prompt: ContentBlock[]): { group?: keyof typeof GROUPS; prompt: ContentBlock[] } {
  const [first, ...rest] = prompt;
  const [command = '', group = ''] = (first?.type === 'text' && /^\s*\/(\w+)(?:\s+|$)/.exec(first.text)) || [];
  if (first?.type !== 'text' || !isGroup(group)) return { prompt };
  const text = first.text.slice(command.length);
  if (text === '' && rest.length === 0) throw new MeshError('usage', `Write the prompt after /${group}.`);
  return { group, prompt: text === '' ? rest : [{ type: 'text', text }, ...rest] };
}
