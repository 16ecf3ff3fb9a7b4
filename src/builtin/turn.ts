import type { PromptResponse, StopReason } from '@agentclientprotocol/sdk';
import type { ContentBlock } from '../acp/content.ts';
import { promptText, textChunk } from '../acp/updates.ts';
import { MeshError, messageOf } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { compact } from './compaction.ts';
import { contentOf, userSays } from './history.ts';
import { type Run, runLoop } from './loop.ts';
import { Model } from './model/model.ts';
import { checkRoleTools, isOffered } from './rules.ts';
import type { Session } from './session.ts';
import { projectInstructions, SUBAGENT, systemPrompt } from './system-prompt.ts';
import type { Tool, ToolContext } from './tool.ts';
import { TOOL_NAMES } from './tools/index.ts';

const DEFAULT_STEPS = 50;
const SUBAGENT_STEPS = 100;
const NOT_FOR_SUBAGENTS = ['task', 'todo'];

/** One prompt, from its slash command to its last step. */
export class Turn {
  readonly #session: Session;
  readonly #signal: AbortSignal;
  readonly #model: Model;
  readonly #context: ToolContext;
  #system = '';
  /** What has been said since the model's last whole message. */
  #partial = '';
  #spoke = false;

  constructor(session: Session, signal: AbortSignal) {
    const { settings, workspace, caller, shell, skills, outputChars } = session;
    this.#session = session;
    this.#signal = signal;
    this.#model = new Model(settings.model, session.modelName, session.redact);
    const subagent = (prompt: string) => this.#subagent(prompt);
    this.#context = { settings, workspace, caller, shell, skills, outputChars, signal, subagent };
  }

  async run(prompt: ContentBlock[]): Promise<PromptResponse> {
    const stopReason = await this.#answer(prompt).catch((error: unknown): StopReason => {
      if (this.#partial) this.#session.state.messages.push({ role: 'assistant', content: this.#partial });
      if (this.#signal.aborted) return 'cancelled';
      throw error;
    });
    const { spent } = this.#model;
    const usage = { ...spent, totalTokens: spent.inputTokens + spent.outputTokens };
    return { stopReason, usage } as PromptResponse;
  }

  async #answer(prompt: ContentBlock[]): Promise<StopReason> {
    const session = this.#session;
    const { state, caller, skills, settings } = session;
    const [, command, rest = ''] = /^\s*\/(\S+)(.*)/s.exec(prompt[0]?.type === 'text' ? prompt[0].text : '') ?? [];
    if (command === 'compact') return this.#compactNow();
    await this.#prepare();
    const content = contentOf(prompt, this.#model.takesImages);
    // Anything else that starts with a slash, such as a path, is only text.
    const skill = skills.available.find(({ name }) => name === command?.toLowerCase());
    if (skill) {
      const text = await skills.load(skill.name, 'person', this.#signal).catch((error: unknown) => {
        throw new MeshError('usage', messageOf(error));
      });
      content.unshift({ type: 'text', text: `${text.replaceAll('$ARGUMENTS', () => rest.trim())}\n\n` });
    } else if (command && /^[\w-]{1,64}$/.test(command)) {
      const known = skills.available.map(({ name }) => name);
      caller.notice(
        `This agent has no skill "${command}", so the prompt is taken as plain text.${suggest(command, known)}`,
      );
    }
    const message = { role: 'user', content } as const;
    state.title ??= promptText(prompt).trim().split('\n', 1)[0]?.slice(0, 100).toWellFormed();
    state.messages.push(message);
    session.save();

    try {
      const { stopReason, why } = await runLoop({
        ...this.#common(() => true),
        messages: state.messages,
        maxSteps: Math.min(settings.maxSteps ?? DEFAULT_STEPS, state.role?.maxTurns ?? Infinity),
        tokens: state.tokens,
        hear: (text, kind) => this.#hear(text, kind),
        compacted: () => caller.notice('Older messages were summarised, to make room.', 'info'),
        changed: (tokens) => {
          this.#partial = '';
          state.tokens = Math.round(tokens);
          session.save();
          if (state.messages.at(-1)?.role === 'assistant')
            caller.update({ sessionUpdate: 'usage_update', used: state.tokens, size: this.#model.window });
        },
      });
      if (why) caller.update(textChunk(`${this.#spoke ? '\n\n' : ''}${why}`));
      return stopReason;
    } catch (error) {
      // A prompt that the model could not take would fail every later turn too.
      if (state.messages.at(-1) === message && !this.#partial && !this.#signal.aborted) state.messages.pop();
      throw error;
    }
  }

  async #prepare(): Promise<void> {
    const session = this.#session;
    const { workspace, state, skills, outputChars: limit } = session;
    const { texts: instructions, problems } = projectInstructions(workspace, limit);
    session.warnOnce([...problems, ...skills.scan(), ...(await session.serversReady(this.#signal))]);
    if (state.role) session.warnOnce(checkRoleTools(state.role, [...TOOL_NAMES, ...session.tools]));
    const canLoad = this.#offered().some(({ name }) => name === 'skill');
    const listed = canLoad ? skills.available.filter(({ manual }) => !manual) : [];
    this.#system = systemPrompt({ workspace, mode: state.mode, role: state.role, instructions, skills: listed, limit });
  }

  #offered(): Tool[] {
    const { tools, settings, skills, state } = this.#session;
    const offer = { hidden: settings.hiddenTools ?? [], unlocked: skills.unlockedTools, only: state.role?.tools };
    return tools.filter((tool) => isOffered(tool, offer));
  }

  #common(keep: (tool: Tool) => boolean): Omit<Run, 'messages' | 'maxSteps'> {
    return {
      model: this.#model,
      system: this.#system,
      signal: this.#signal,
      tools: () => this.#offered().filter(keep),
      call: (call, offered) => this.#session.broker.call(call, offered, this.#context),
    };
  }

  async #subagent(prompt: string): Promise<string> {
    const { text, why } = await runLoop({
      ...this.#common(({ group }) => !NOT_FOR_SUBAGENTS.includes(group)),
      system: `${this.#system}\n\n${SUBAGENT}`,
      messages: [userSays(prompt)],
      maxSteps: SUBAGENT_STEPS,
    });
    return why ? `${text}\n[${why}]` : text;
  }

  async #hear(text: string, kind: 'text' | 'thought'): Promise<void> {
    const { caller } = this.#session;
    if (kind === 'thought') caller.update(textChunk(text, 'agent_thought_chunk'));
    else {
      // What is said before a call and after it would otherwise run together.
      caller.update(textChunk(this.#spoke && !this.#partial ? `\n\n${text}` : text));
      this.#partial += text;
      this.#spoke = true;
    }
    await caller.drained();
  }

  async #compactNow(): Promise<StopReason> {
    const { state, caller } = this.#session;
    const done = await compact(state.messages, undefined, this.#model, this.#signal);
    state.tokens = 0;
    caller.update(textChunk(done ? 'The conversation so far is now a summary.' : 'There is nothing to compact.'));
    return 'end_turn';
  }
}
