import { setTimeout as sleep } from 'node:timers/promises';
import { type FinishReason, jsonSchema, type ModelMessage, streamText } from 'ai';
import type { ModelSettings } from '../../base/builtin-settings.ts';
import { MeshError } from '../../base/errors.ts';
import type { ModelCall } from '../broker.ts';
import type { Tool } from '../tool.ts';
import { failureOf, rpcErrorOf } from './errors.ts';
import { baseUrlOf, openModel, windowOf } from './provider.ts';

/** A longer wait is better spent by the pool, on another agent. */
const MAX_WAIT_MS = 10_000;
const FIRST_WAIT_MS = 500;
const CACHED = { anthropic: { cacheControl: { type: 'ephemeral' } } };

// The SDK would print its warnings on stdout, which carries the protocol.
globalThis.AI_SDK_LOG_WARNINGS = false;

export interface Request {
  system: string;
  messages: ModelMessage[];
  tools: Tool[];
  signal: AbortSignal;
  hear?(text: string, kind: 'text' | 'thought'): Promise<void>;
}

/** One answer of the model's. */
export interface Step {
  said: ModelMessage[];
  text: string;
  calls: (ModelCall & { toolCallId: string })[];
  finish: FinishReason;
  /** What the context holds after it, by the provider's count. */
  tokens: number;
}

export class ContextOverflow extends MeshError {}

/** One model, for one turn. */
export class Model {
  readonly window: number;
  readonly takesImages: boolean;
  readonly spent = { inputTokens: 0, outputTokens: 0 };
  readonly #settings: ModelSettings;
  readonly #name: string;
  readonly #redact: (text: string) => string;

  constructor(settings: ModelSettings, name: string, redact: (text: string) => string) {
    this.#settings = settings;
    this.#name = name;
    this.#redact = redact;
    this.window = windowOf(settings);
    this.takesImages = takesImages(settings);
  }

  /** A passing failure is tried again, unless part of the answer has been shown. */
  async step(request: Request): Promise<Step> {
    const model = await openModel(this.#settings, this.#name);
    for (let attempt = 0; ; attempt++) {
      let shown = false;
      try {
        return await this.#stream(model, request, () => {
          shown = request.hear !== undefined;
        });
      } catch (error) {
        request.signal.throwIfAborted();
        const failure = failureOf(error);
        failure.message = this.#redact(failure.message);
        if (failure.overflow)
          throw new ContextOverflow(
            'too_large',
            `The model's context is full. Check "model.contextWindow": ${failure.message}`,
          );
        const wait = failure.waitMs ?? Math.min(FIRST_WAIT_MS * 2 ** attempt, MAX_WAIT_MS);
        if (shown || !failure.retryable || attempt >= this.#settings.retries || wait > MAX_WAIT_MS)
          throw rpcErrorOf(failure, baseUrlOf(this.#settings));
        await sleep(wait, undefined, { signal: request.signal });
      }
    }
  }

  async #stream(model: Awaited<ReturnType<typeof openModel>>, request: Request, spoke: () => void): Promise<Step> {
    const { system, messages, tools, signal, hear } = request;
    // No tool has `execute`, so the SDK makes one request and leaves every call to the broker.
    const result = streamText({
      model,
      system: { role: 'system', content: system, providerOptions: CACHED },
      messages: messages.map((one) => (one === messages.at(-1) ? { ...one, providerOptions: CACHED } : one)),
      tools: Object.fromEntries(
        tools.map(({ name, description, schema }) => [name, { description, inputSchema: jsonSchema(schema) }]),
      ),
      maxOutputTokens: this.#settings.maxOutputTokens,
      maxRetries: 0,
      abortSignal: signal,
      onError: () => {},
    });
    for await (const part of result.fullStream) {
      if (part.type === 'error') throw part.error;
      if ((part.type !== 'text-delta' && part.type !== 'reasoning-delta') || part.text === '') continue;
      if (part.type === 'text-delta') spoke();
      await hear?.(part.text, part.type === 'text-delta' ? 'text' : 'thought');
    }
    signal.throwIfAborted();
    const [{ inputTokens = 0, outputTokens = 0 }, finish] = [await result.usage, await result.finishReason];
    this.spent.inputTokens += inputTokens;
    this.spent.outputTokens += outputTokens;
    if (finish === 'error') throw new Error(`The model's answer broke off (${await result.rawFinishReason}).`);
    const calls = (await result.toolCalls).map(async ({ toolCallId, toolName, input }) => ({
      toolCallId,
      toolName,
      ...(await argumentsOf(input, finish)),
    }));
    return {
      said: (await result.response).messages.filter(({ role }) => role === 'assistant'),
      text: await result.text,
      calls: await Promise.all(calls),
      finish,
      tokens: inputTokens + outputTokens,
    };
  }
}

export const takesImages = ({ images, provider }: ModelSettings): boolean => images ?? provider !== 'openai-compatible';

/** Small models write sloppy JSON. But JSON that was cut off is never mended: it might be half of a file. */
async function argumentsOf(input: unknown, finish: FinishReason): Promise<Pick<ModelCall, 'input' | 'fault'>> {
  if (typeof input !== 'string') return { input };
  try {
    if (finish !== 'length' && input.trimEnd().endsWith('}'))
      return { input: JSON.parse((await import('jsonrepair')).jsonrepair(input)) };
  } catch {
    // It is beyond repair.
  }
  return { input: {}, fault: 'The arguments were cut off, or are not JSON. Try again, with less in one call.' };
}
