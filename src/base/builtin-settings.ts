// What the node and the built-in agent must agree on. Neither imports the other.
import * as z from 'zod';
import type { Environment } from './environment.ts';

export const PROVIDERS = ['openai-compatible', 'openai', 'anthropic', 'google'] as const;
export type Provider = (typeof PROVIDERS)[number];

/** Where a provider's key is looked for. A compatible server gets none that was meant for another company. */
export const KEY_VARIABLES: Record<Provider, string[]> = {
  'openai-compatible': [],
  openai: ['OPENAI_API_KEY'],
  anthropic: ['ANTHROPIC_API_KEY'],
  google: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
};

export const TOOL_GROUPS = [
  'read',
  'write',
  'shell',
  'web',
  'todo',
  'ask',
  'skills',
  'task',
  'memory',
  'random',
] as const;
export type ToolGroup = (typeof TOOL_GROUPS)[number];

export const PERMISSIONS = ['read', 'write', 'execute', 'network'] as const;
export type Permission = (typeof PERMISSIONS)[number];

/** YAML reads `8080` and `true` as other types, where a person means text. */
export const Text = z.union([z.string(), z.number(), z.boolean()], 'Expected text').transform(String);
export const Argv = z.tuple([z.string().min(1)], Text, 'Expected a list, such as [node, agent.mjs]');

const Texts = z.record(z.string(), Text).default({});
const Url = z.string().regex(/^(https?:\/\/\S|\$\{)/i, 'Expected an address that starts with http:// or https://');

const Model = z
  .strictObject({
    provider: z.enum(PROVIDERS).default('openai-compatible'),
    name: Text,
    baseUrl: Url.optional(),
    apiKey: Text.optional().describe("Default: the provider's usual variable"),
    headers: Texts,
    others: z.array(Text).max(200).default([]).describe('More models that a caller or a role may choose'),
    contextWindow: z.int().min(2048).optional().describe('Tokens'),
    maxOutputTokens: z.int().min(1).optional(),
    images: z.boolean().optional().describe('Whether the model takes images'),
    retries: z.int().min(0).max(10).default(2),
  })
  .refine(({ provider, baseUrl }) => provider !== 'openai-compatible' || baseUrl, {
    path: ['baseUrl'],
    error: "Give the server's address, such as http://127.0.0.1:11434/v1",
  });
export type ModelSettings = z.infer<typeof Model>;

export const keyOf = ({ apiKey, provider }: ModelSettings, env: Environment): string | undefined =>
  apiKey || KEY_VARIABLES[provider].map((name) => env[name]).find(Boolean);

const McpServer = z
  .strictObject({
    command: Argv.optional(),
    env: Texts,
    url: Url.optional(),
    headers: Texts,
    permission: z.enum(PERMISSIONS).default('execute').describe("What this server's tools count as"),
  })
  .refine(({ command, url }) => !command !== !url, 'An MCP server needs exactly one of command, url');
export type McpServerSettings = z.infer<typeof McpServer>;

export const BuiltinSettings = z.object({
  model: Model.describe('The built-in agent, on this model'),
  tools: z.array(z.enum(TOOL_GROUPS)).optional().describe('The groups of tools that it has. Default: all'),
  hiddenTools: z.array(z.string()).optional().describe('Groups and MCP servers that it has once a skill names them'),
  maxSteps: z.int().min(1).max(10_000).optional().describe('Calls to the model in one turn. Default: 50'),
  mcpServers: z.record(z.string(), McpServer).optional(),
  secrets: z.record(z.string(), Text).optional().describe('Variables that commands get once a skill requires them'),
  search: z
    .strictObject({ url: Url.includes('{query}', 'Put {query} where the search terms go'), headers: Texts })
    .optional(),
  privateHosts: z.array(z.string()).optional().describe('HOST or HOST:PORT that web_fetch may reach, though private'),
});
export type BuiltinSettings = z.infer<typeof BuiltinSettings>;

const KEYS = BuiltinSettings.keyof().options;

/** The mistakes that no single key shows. */
export function checkSettings(settings: Partial<BuiltinSettings>, context: z.RefinementCtx): void {
  const fault = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
  const stray = settings.model ? undefined : KEYS.find((key) => settings[key] !== undefined);
  if (stray) fault([stray], 'Only an agent with a "model" takes this key');
  const servers = Object.keys(settings.mcpServers ?? {});
  const taken = TOOL_GROUPS.find((group) => servers.includes(group));
  if (taken) fault(['mcpServers', taken], 'A group of tools has this name. Choose another');
  // A misspelt name would leave its tools in plain sight.
  const known = [...TOOL_GROUPS, ...servers];
  const unknown = settings.hiddenTools?.find((name) => !known.includes(name));
  if (unknown) fault(['hiddenTools'], `"${unknown}" is no group or MCP server. Choose from: ${known.join(', ')}`);
}

/** Replaces each of an agent's settings that is given with what `expand` makes of it. */
export function expandSettings(agent: Partial<BuiltinSettings>, expand: <T>(value: T, key: string) => T): void {
  for (const key of KEYS) if (agent[key] !== undefined) Object.assign(agent, { [key]: expand(agent[key], key) });
}

/** The node's `_meta.acpmesh` in `initialize`. Sent this way, the model's key is in no process's environment. */
export const Launch = z.object({ settings: BuiltinSettings, home: z.string(), keepDays: z.number().optional() });
export type Launch = z.infer<typeof Launch>;

/** The node's `_meta.acpmesh` when it opens a session. `user` and `project` say whose memory applies. */
export const Workplace = z.object({ root: z.string(), user: z.string(), project: z.string() }).partial();
export type Workplace = z.infer<typeof Workplace>;
