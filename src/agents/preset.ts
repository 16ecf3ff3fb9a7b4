import type { AgentError } from './trouble.ts';

export const PRESET_NAMES = ['claude', 'codex', 'gemini', 'opencode'] as const;
export type PresetName = (typeof PRESET_NAMES)[number];

export type Env = Readonly<Record<string, string | undefined>>;

/** What the node must know about one well-known agent to host it safely. */
export interface Preset {
  /** The company behind the agent, so that a debate can mix vendors. */
  vendor: string;
  command: [string, ...string[]];
  /** The npm package that provides `command`, at the version that the tests ran. */
  package: string;
  /** What to run on the agent's machine to log in. */
  login: string;
  /** Variables of the node's environment that this agent needs, such as its own API key. */
  inherits: string[];
  /** The mode in which the agent asks before it acts. Set after every new, load and resume. */
  askingMode: string;
  /** The modes that a caller may choose: each one still asks. */
  modes: string[];
  /** Files, by name, to write into the directory in which the process starts. No task may write there. */
  files?: Record<string, string>;
  /** Variables to lay over `env`, which is all that the agent would otherwise get, and arguments to append. */
  launch(env: Env, startDir: string): { env: Record<string, string>; args?: string[] };
  /** The `_meta` of every new, load and resume. */
  sessionMeta?(cwd: string): Record<string, unknown>;
  /**
   * Names that let a workspace grant permissions or start programs, in spite of `launch`. Where `obeyedSettings`
   * finds one, the session needs a process started with `distrust`. Without that, the files must be gone first.
   */
  obeys: string[];
  distrust?: {
    /** Variables to lay over those of `launch`, for a process that serves only `cwd`. */
    env(env: Env, cwd: string): Record<string, string>;
    /** The project's instructions, which such a process no longer reads by itself. */
    instructions: string;
  };
  /** False while the user has given the agent no model of their own. It must not be offered or started then. */
  isSetUp?(env: Env): boolean;
  /** For an agent that ends a failed turn as if it had answered. Returns a watcher for one turn. */
  watchTurn?(): TurnWatcher;
}

export interface TurnWatcher {
  /** Takes each `session/update` of the turn, in order and before any merging. */
  see(update: object): void;
  /** Once the prompt has resolved: the error that it should have been rejected with, if any. */
  failure(): AgentError | undefined;
}
