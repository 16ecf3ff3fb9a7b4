import type { PromptResponse, SessionConfigOption } from '@agentclientprotocol/sdk';
import type { ContentBlock } from '../acp/content.ts';
import { abortable, ignore } from '../base/async.ts';
import type { BuiltinSettings } from '../base/builtin-settings.ts';
import { MeshError } from '../base/errors.ts';
import type { TurnTerms } from '../skills/role.ts';
import { Broker } from './broker.ts';
import type { Caller } from './caller.ts';
import { LoadedSkills } from './loaded-skills.ts';
import type { McpConnection, McpServer } from './mcp.ts';
import { windowOf } from './model/provider.ts';
import { MODES } from './rules.ts';
import { commandEnvironment, secretHider } from './secrets.ts';
import { Shell } from './shell.ts';
import type { Saved, SessionStore } from './store.ts';
import type { Tool, Workspace } from './tool.ts';
import { ownTools } from './tools/index.ts';
import { Turn } from './turn.ts';

const OUTPUT_CHARS = 30_000;

const MODE_CHOICES = [
  { id: 'execute', name: 'Execute', description: 'Asks before it writes, runs a command or uses the network' },
  { id: 'plan', name: 'Plan', description: 'Only reads' },
];

interface Parts {
  settings: BuiltinSettings;
  workspace: Workspace;
  caller: Caller;
  store: SessionStore;
  state: Saved;
  servers: McpServer[];
}

/** One conversation, with all that lasts from turn to turn. */
export class Session {
  readonly settings: BuiltinSettings;
  readonly workspace: Workspace;
  readonly caller: Caller;
  readonly state: Saved;
  readonly broker: Broker;
  readonly shell: Shell;
  readonly skills: LoadedSkills;
  readonly outputChars: number;
  readonly redact: (text: string) => string;
  tools: Tool[];
  readonly #store: SessionStore;
  readonly #servers: Promise<McpConnection[]>;
  readonly #closing = new AbortController();
  readonly #warned = new Set<string>();
  #turn?: { cancel: AbortController; ended: Promise<unknown> };
  #policy?: string;

  constructor({ settings, workspace, caller, store, state, servers }: Parts) {
    this.settings = settings;
    this.workspace = workspace;
    this.caller = caller;
    this.state = state;
    this.#store = store;
    // About a third of a small context.
    this.outputChars = Math.min(OUTPUT_CHARS, windowOf(settings.model));
    this.redact = secretHider(settings, process.env);
    this.broker = new Broker(() => state.mode, this.redact);
    this.skills = new LoadedSkills(workspace, settings.secrets ?? {}, state.skills);
    const env = commandEnvironment(settings, process.env);
    this.shell = new Shell(() => ({ ...env, ...this.skills.secrets }), this.outputChars);
    this.tools = ownTools(settings);
    this.#servers = Promise.all(
      servers.map(async (server) => (await import('./mcp.ts')).connectMcp(server, this.#closing.signal)),
    );
  }

  get #models(): string[] {
    return [...new Set([this.settings.model.name, ...this.settings.model.others])];
  }

  get modelName(): string {
    const wanted = [this.state.model, this.state.role?.model];
    return wanted.find((name) => name && this.#models.includes(name)) ?? this.settings.model.name;
  }

  /** The choices that a client may offer, in both of the protocol's forms. */
  options() {
    const select = (id: string, name: string, currentValue: string, values: { id: string; name: string }[]) =>
      ({
        id,
        name,
        category: id,
        type: 'select',
        currentValue,
        options: values.map(({ id: value, ...rest }) => ({ value, ...rest })),
      }) satisfies SessionConfigOption;
    const models = this.#models.map((name) => ({ id: name, name }));
    return {
      modes: { currentModeId: this.state.mode, availableModes: MODE_CHOICES },
      configOptions: [
        select('mode', 'Mode', this.state.mode, MODE_CHOICES),
        select('model', 'Model', this.modelName, models),
      ],
    };
  }

  choose(option: string, value: string): void {
    const mode = MODES.find((one) => one === value);
    if (option === 'mode' && mode) this.state.mode = mode;
    else if (option === 'model' && this.#models.includes(value)) this.state.model = value;
    else throw new MeshError('usage', `There is no ${option} "${value}".`);
  }

  announceCommands(): void {
    this.skills.scan();
    const skills = this.skills.available.map(({ name, description }) => ({
      name,
      description,
      input: { hint: 'what to do' },
    }));
    const compact = { name: 'compact', description: 'Replace the conversation so far with a summary' };
    this.caller.update({ sessionUpdate: 'available_commands_update', availableCommands: [compact, ...skills] });
  }

  /** Adds the MCP servers' tools, and returns what went wrong with any of them. */
  async serversReady(signal: AbortSignal): Promise<string[]> {
    const servers = await abortable(this.#servers, signal);
    this.tools = [...ownTools(this.settings), ...servers.flatMap(({ tools }) => tools)];
    return servers.flatMap(({ problem }) => problem ?? []);
  }

  warnOnce(problems: string[]): void {
    for (const problem of problems.slice(0, 20))
      if (!this.#warned.has(problem)) this.caller.notice(this.redact(problem));
    for (const problem of problems) this.#warned.add(problem);
  }

  save(): void {
    this.#store.save({ ...this.state, skills: [...this.skills.loaded] });
  }

  async prompt(prompt: ContentBlock[], { role, policy }: TurnTerms, signal: AbortSignal): Promise<PromptResponse> {
    if (this.#turn) throw new MeshError('busy', 'This session is in the middle of a turn. Cancel it, or wait.');
    // What a person allowed under one policy must not outlast a follow-up's stricter one.
    if (policy !== this.#policy) this.broker.grants.clear();
    this.#policy = policy;
    this.state.role = role ?? this.state.role;
    if (role?.model && !this.#models.includes(role.model))
      this.warnOnce([`The role's model "${role.model}" is not offered here, so ${this.modelName} is used.`]);

    const cancel = new AbortController();
    const stop = AbortSignal.any([cancel.signal, signal]);
    const ended = new Turn(this, stop).run(prompt).finally(async () => {
      if (this.caller.traits.isNode || stop.aborted) await this.shell.stopAll();
      this.#turn = undefined;
      this.save();
    });
    this.#turn = { cancel, ended };
    return ended;
  }

  cancel(): void {
    this.#turn?.cancel.abort();
  }

  async close(): Promise<void> {
    this.cancel();
    this.#closing.abort();
    await this.#turn?.ended.catch(ignore);
    await Promise.all([this.shell.stopAll(), ...(await this.#servers).map((server) => server.close())]);
  }
}
