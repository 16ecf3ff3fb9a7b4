import type { ToolKind } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import type { BuiltinSettings, Permission, ToolGroup } from '../base/builtin-settings.ts';
import { validate } from '../base/validate.ts';
import type { Caller } from './caller.ts';
import type { LoadedSkills } from './loaded-skills.ts';
import type { Shell } from './shell.ts';

/** Where a session works. Both paths have their links resolved. */
export interface Workspace {
  root: string;
  cwd: string;
  /** Where instructions and skills are looked for: up to the checkout's top, even if an editor opened only a part. */
  sources: { root: string; cwd: string };
  /** The node's home, which holds its key and this agent's state. */
  home: string;
  /** Whose memory applies. */
  user: string;
  project: string;
}

export interface ToolContext {
  settings: BuiltinSettings;
  workspace: Workspace;
  caller: Caller;
  shell: Shell;
  skills: LoadedSkills;
  /** The most that one result may hold. */
  outputChars: number;
  signal: AbortSignal;
  subagent(prompt: string): Promise<string>;
}

export interface ToolOutput {
  text: string;
  failed?: boolean;
  images?: { data: string; mimeType: string }[];
}

/** One call, described for the broker. Nothing happens, and no file is read, until `run`. */
export interface Action {
  title: string;
  kind: ToolKind;
  /** The file or directory that it acts on, as the model wrote it. `run` gets it resolved. */
  path?: string;
  command?: string;
  /** The arguments as they were understood, so that a stray one cannot mislead a policy or a person. */
  input?: unknown;
  diff?: { oldText?: string; newText: string };
  /** What "allow for this session" covers. Default: the tool. */
  scope?: string;
  run(target: string, context: ToolContext): string | ToolOutput | Promise<string | ToolOutput>;
}

export interface Tool {
  name: string;
  /** A built-in group, or the name of an MCP server. */
  group: string;
  description: string;
  permission: Permission;
  /** It touches nothing but the conversation, so nobody is asked. */
  inner?: boolean;
  /** The same call may rightly be made again and again. */
  repeatable?: boolean;
  /** Its result is of no use in part, and has a limit of its own. */
  whole?: boolean;
  schema: object;
  plan(input: unknown, context: ToolContext): Action;
}

/** A rule forbids the call, whatever anyone approves. */
export class Refusal extends Error {
  readonly rule: string;

  constructor(rule: string, message: string) {
    super(message);
    this.rule = rule;
  }
}

interface Definition<Shape extends z.ZodRawShape> extends Omit<Tool, 'schema' | 'plan'> {
  group: ToolGroup;
  input: Shape;
  plan(input: z.output<z.ZodObject<Shape>>, context: ToolContext): Action;
}

export function defineTool<Shape extends z.ZodRawShape>({ input, plan, ...facts }: Definition<Shape>): Tool {
  const parser = z.object(input);
  const { $schema: _, ...schema } = z.toJSONSchema(parser, { io: 'input' });
  // Many models write null for what they mean to leave out.
  const given = (raw: unknown) => Object.fromEntries(Object.entries(raw ?? {}).filter(([, value]) => value !== null));
  return {
    ...facts,
    schema,
    plan(raw, context) {
      const parsed = validate(parser, given(raw), 'arguments');
      return { ...plan(parsed, context), input: parsed };
    },
  };
}

/** Keeps both ends of a long text, since errors tend to come last. */
export function cut(text: string, limit: number, alreadyCut = 0): string {
  if (text.length <= limit && alreadyCut === 0) return text;
  const half = Math.floor(limit / 2) - 30;
  const omitted = text.length + alreadyCut - 2 * half;
  return `${text.slice(0, half)}\n[… ${omitted} characters cut …]\n${text.slice(-half)}`.toWellFormed();
}
