import type { McpServer } from '@agentclientprotocol/sdk';
import type { ContentBlock, PermissionOption, SessionUpdate, ToolCall } from '../acp/content.ts';
import type { Question } from '../acp/question.ts';
import { ignore } from '../base/async.ts';
import type { MeshError } from '../base/errors.ts';
import type { TurnTerms } from '../skills/role.ts';
import type { Offers } from './offers.ts';

export interface PermissionRequest {
  toolCall: ToolCall;
  options: PermissionOption[];
  /** Set for a request of a delegated task, which keeps its id. */
  id?: string;
  from?: string;
}

export interface SessionListener {
  update(update: SessionUpdate, size: number): void;
  /** A sign of life that is not output. */
  active(): void;
  /** Resolves with the id of the chosen option, or with nothing to cancel the request. */
  permission(request: PermissionRequest, signal: AbortSignal): Promise<string | undefined>;
  /** Resolves with a person's answer, if one comes. */
  question(question: Question, signal: AbortSignal): Promise<string | undefined>;
  /** Part of the agent's output was refused, so its answer cannot be whole. */
  broken(error: MeshError): void;
}

const unanswered = async () => undefined;

/** For a session that is opened only to see that it can be. */
export const DEAF: SessionListener = {
  update: ignore,
  active: ignore,
  broken: ignore,
  permission: unanswered,
  question: unanswered,
};

/** Where a task runs. */
export interface Place {
  /** Permission policies apply inside this. */
  root: string;
  cwd: string;
}

export interface SessionRequest extends Place {
  mcpServers?: McpServer[];
  /** The agent's own id for a session to continue. */
  resume?: string;
  /** Whose notes the built-in agent keeps and recalls. */
  memory?: { user: string; project: string };
  listener: SessionListener;
  signal: AbortSignal;
}

export interface TurnResult {
  stopReason: string;
  inputTokens?: number;
  outputTokens?: number;
  cost?: { amount: number; currency: string };
}

/** One conversation with an agent. It takes one prompt at a time. */
export interface AgentSession {
  readonly id: string;
  readonly alive: boolean;
  /** Whether a follow-up can continue after `close`. */
  readonly resumable: boolean;
  configure(choices: { model?: string; mode?: string }, signal: AbortSignal): Promise<void>;
  prompt(prompt: ContentBlock[], terms: TurnTerms, traceparent?: string): Promise<TurnResult>;
  /** Asks the agent to end the turn. It may not listen. */
  cancel(): void;
  /** Resolves once the processes that only this session used are gone. Never rejects. */
  close(): Promise<void>;
}

/** One way to reach an agent. */
export interface SessionSource {
  /** The kinds of prompt content that it takes beyond text and links, once that is known. */
  readonly accepts?: string[];
  /** Known once it has opened a session, unless it offers no choice. */
  readonly offers?: Offers & { digest: string };
  open(request: SessionRequest): Promise<AgentSession>;
  /** Keeps nothing ready from now on. Open sessions go on. */
  retire(): void;
  stop(): Promise<void>;
}
