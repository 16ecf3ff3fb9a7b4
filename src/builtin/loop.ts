import type { StopReason } from '@agentclientprotocol/sdk';
import type { ModelMessage } from 'ai';
import type { ModelCall } from './broker.ts';
import { COMPACT_AT, compact } from './compaction.ts';
import { CHARS_PER_TOKEN, imagePart, resultPart, tokensIn } from './history.ts';
import { ContextOverflow, type Model, type Request, type Step } from './model/model.ts';
import { Repeats, STOP_AT, WARN_AT } from './repeats.ts';
import type { Tool, ToolOutput } from './tool.ts';

/** Calls that take this long are a way of waiting, not a rut. */
const WAITING_MS = 20_000;
const MAX_CALLS = 64;
const WARNING = '\n[You keep making this same call. Do something else, or this turn will be stopped.]';

/** What the main agent and a subagent each give the loop. */
export interface Run extends Pick<Request, 'system' | 'messages' | 'signal' | 'hear'> {
  model: Model;
  maxSteps: number;
  /** Asked at each step, since a skill may unlock more. */
  tools(): Tool[];
  call(call: ModelCall, offered: Tool[]): Promise<ToolOutput>;
  /** What the context held before this run, by the provider's count. */
  tokens?: number;
  /** Called whenever `messages` has changed, and before any call in it runs. */
  changed?(tokens: number): void;
  compacted?(): void;
}

export interface Outcome {
  stopReason: StopReason;
  /** The model's last words. */
  text: string;
  /** Why it was stopped before it had finished. */
  why?: string;
}

const signatureOf = ({ toolName, input }: ModelCall) => JSON.stringify([toolName, input]);

async function nextStep(run: Run, tools: Tool[], prompt: ModelMessage | undefined, counted: number): Promise<Step> {
  const { model, messages, signal } = run;
  const fixed = (run.system.length + JSON.stringify(tools).length) / CHARS_PER_TOKEN;
  const size = Math.max(counted, fixed + tokensIn(messages));
  const shorten = async (window: number) => {
    const done = await compact(messages, prompt, model, signal, window);
    if (done) run.compacted?.();
    return done;
  };
  // When the instructions and tools are most of it, a summary at every step would gain nothing.
  if (size > model.window * COMPACT_AT && size - fixed > model.window / 3) await shorten(model.window);
  try {
    return await model.step({ ...run, tools });
  } catch (error) {
    // The real window is smaller than the settings say, so go by what did not fit.
    if (!(error instanceof ContextOverflow && (await shorten(Math.min(model.window, size * 0.75))))) throw error;
    return model.step({ ...run, tools });
  }
}

/** Calls the model and its tools in turn, until it has finished or must stop. It appends to `run.messages`. */
export async function runLoop(run: Run): Promise<Outcome> {
  const { messages, model, maxSteps, signal } = run;
  const prompt = messages.at(-1);
  const repeats = new Repeats();
  let [tokens, text] = [(run.tokens ?? 0) + tokensIn(messages.slice(-1)), ''];
  for (let steps = 0; steps < maxSteps; steps++) {
    const tools = run.tools();
    const { said, calls, finish, ...step } = await nextStep(run, tools, prompt, tokens);
    text = step.text || text;
    messages.push(...said);
    run.changed?.(step.tokens);
    if (calls.length === 0) {
      if (finish === 'length')
        return { stopReason: 'max_tokens', text, why: "The model's answer reached its length limit." };
      return { stopReason: finish === 'content-filter' ? 'refusal' : 'end_turn', text };
    }

    const began = Date.now();
    const tooMany = `At most ${MAX_CALLS} calls are run in one step.`;
    const outputs = await Promise.all(
      calls.map((call, at) => run.call(at < MAX_CALLS ? call : { ...call, fault: tooMany }, tools)),
    );
    const counted = calls.filter(({ toolName }) => !tools.find(({ name }) => name === toolName)?.repeatable);
    const counts = repeats.count(Date.now() - began < WAITING_MS ? counted.map(signatureOf) : []);
    const times = (call: ModelCall) => counts.get(signatureOf(call)) ?? 0;
    const results = calls.map((call, at) => {
      const { text, failed } = outputs[at] ?? { text: '' };
      return resultPart(call, { text: times(call) >= WARN_AT ? text + WARNING : text, failed });
    });
    // Not every API takes an image in a tool's result, and all take one from the user.
    const images = model.takesImages ? outputs.flatMap((output) => output.images?.map(imagePart) ?? []) : [];
    const news: ModelMessage[] = [{ role: 'tool', content: results }];
    if (images.length > 0) news.push({ role: 'user', content: images });
    messages.push(...news);
    tokens = step.tokens + tokensIn(news);
    run.changed?.(tokens);
    signal.throwIfAborted();

    const stuck = calls.find((call) => times(call) >= STOP_AT);
    if (stuck) {
      const why = `Stopped, since the model made the same ${stuck.toolName} call ${STOP_AT} times.`;
      return { stopReason: 'max_turn_requests', text, why };
    }
  }
  return {
    stopReason: 'max_turn_requests',
    text,
    why: `Stopped at the limit of ${maxSteps} steps, before the work was done.`,
  };
}
