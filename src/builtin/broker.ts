import PQueue from 'p-queue';
import type { ToolCall } from '../acp/content.ts';
import { messageOf } from '../base/errors.ts';
import { newId } from '../base/ids.ts';
import { suggest } from '../base/suggest.ts';
import { destructionIn } from './destructive.ts';
import { checkMode, confine, groundsFor, type Mode } from './rules.ts';
import { type Action, cut, Refusal, type Tool, type ToolContext, type ToolOutput } from './tool.ts';

const AT_ONCE = 4;
const SHOWN_CHARS = 4000;

/** Sent with each call's last update, under `_meta.acpmesh.decision`. */
interface Decision {
  allowed: boolean;
  reason: string;
}

export interface ModelCall {
  toolName: string;
  input: unknown;
  /** Why its arguments could not be read. */
  fault?: string;
}

/** The one way from a model's call to a tool. It checks, asks, runs and reports. */
export class Broker {
  /** What a person has allowed for the session. */
  readonly grants = new Set<string>();
  readonly #mode: () => Mode;
  readonly #redact: (text: string) => string;
  /** One request at a time, so that an answer for the session settles those behind it. */
  readonly #asking = new PQueue({ concurrency: 1 });
  readonly #running = new PQueue({ concurrency: AT_ONCE });
  /** Subagents wait for their own tools, so they must not hold the places of tools. */
  readonly #nesting = new PQueue({ concurrency: AT_ONCE });

  constructor(mode: () => Mode, redact: (text: string) => string) {
    this.#mode = mode;
    this.#redact = redact;
  }

  /** Never rejects: whatever goes wrong is a result for the model. */
  async call({ toolName: name, input, fault }: ModelCall, offered: Tool[], context: ToolContext): Promise<ToolOutput> {
    const { caller, signal } = context;
    const shown: ToolCall = { toolCallId: newId(), name, title: name, kind: 'other', rawInput: input };
    const tool = offered.find((one) => one.name === name);
    let announced = false;
    let decision: Decision | undefined;
    let output: ToolOutput;
    try {
      if (!tool) {
        const known = offered.map((one) => one.name);
        throw new Refusal('not-offered', `There is no tool "${name}" here.${suggest(name, known)}`);
      }
      if (fault) throw new Error(fault);
      const action = tool.plan(input, context);
      Object.assign(shown, { title: action.title, kind: action.kind, rawInput: action.input ?? input });
      const { target, secret } = this.#check(tool, action, context);
      if (action.path !== undefined) shown.locations = [{ path: target }];
      if (action.diff) shown.content = [{ type: 'diff', path: target, ...action.diff }];
      caller.update({ sessionUpdate: 'tool_call', ...shown, status: 'pending' });
      announced = true;

      decision = await this.#decide(tool, action, secret, shown, context);
      if (!decision.allowed)
        throw new Error(
          'Permission was denied. Do not try to get round that: do what you can without it, and say what is left.',
        );
      const result = await (tool.group === 'task' ? this.#nesting : this.#running).add(async () => {
        signal.throwIfAborted();
        // The mode or a link may have changed while a person thought about it.
        if (this.#check(tool, action, context).target !== target)
          throw new Refusal('workspace', `${action.path} now leads somewhere else.`);
        caller.update({ sessionUpdate: 'tool_call_update', toolCallId: shown.toolCallId, status: 'in_progress' });
        return action.run(target, context);
      });
      output = typeof result === 'string' ? { text: result } : result;
    } catch (error) {
      output = { text: signal.aborted ? 'Cancelled.' : messageOf(error), failed: true };
      if (error instanceof Refusal) {
        decision = { allowed: false, reason: error.rule };
        output.text = `Refused: ${error.message}`;
        caller.notice(this.#redact(output.text));
      }
    }

    const text = cut(this.#redact(output.text), tool?.whole ? Infinity : context.outputChars) || '(no output)';
    const keepsDiff = shown.content && !output.failed;
    caller.update({
      ...(announced ? { sessionUpdate: 'tool_call_update' } : { sessionUpdate: 'tool_call', ...shown }),
      toolCallId: shown.toolCallId,
      status: output.failed ? 'failed' : 'completed',
      content: keepsDiff ? undefined : [{ type: 'content', content: { type: 'text', text: cut(text, SHOWN_CHARS) } }],
      _meta: decision && { acpmesh: { decision } },
    });
    return { ...output, text };
  }

  /** The rules that no approval overrides. */
  #check(tool: Tool, { path = '.', command }: Action, { workspace }: ToolContext) {
    checkMode(this.#mode(), tool.permission);
    const place = confine(workspace, path);
    const harm = command === undefined ? undefined : destructionIn(command, place.target);
    if (harm) throw new Refusal('destructive', `The command would ${harm}, which no policy allows.`);
    return place;
  }

  async #decide(tool: Tool, action: Action, secret: boolean, shown: ToolCall, context: ToolContext): Promise<Decision> {
    const { caller, signal } = context;
    const scope = action.scope ?? tool.name;
    const grounds = () =>
      groundsFor({ ...tool, secret, granted: this.grants.has(scope), askForReads: caller.traits.isNode });
    if (grounds() !== 'ask') return { allowed: true, reason: grounds() };
    return this.#asking.add(async () => {
      if (grounds() !== 'ask') return { allowed: true, reason: grounds() };
      const consent = await caller.permit(shown, secret ? undefined : scope, signal);
      if (consent === 'session') this.grants.add(scope);
      return { allowed: consent !== 'denied', reason: 'asked' };
    });
  }
}
