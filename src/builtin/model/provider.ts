import type { LanguageModel } from 'ai';
import { keyOf, type ModelSettings, type Provider } from '../../base/builtin-settings.ts';
import { noKey } from './errors.ts';
import { post } from './post.ts';

const DEFAULTS: Record<Provider, { url: string; version: string; contextWindow: number }> = {
  'openai-compatible': { url: '', version: 'v1', contextWindow: 32_768 },
  openai: { url: 'https://api.openai.com', version: 'v1', contextWindow: 128_000 },
  anthropic: { url: 'https://api.anthropic.com', version: 'v1', contextWindow: 200_000 },
  google: { url: 'https://generativelanguage.googleapis.com', version: 'v1beta', contextWindow: 1_000_000 },
};

export const windowOf = (model: ModelSettings): number => model.contextWindow ?? DEFAULTS[model.provider].contextWindow;

/** People often give only the server, without the API's version. */
export function baseUrlOf({ provider, baseUrl }: ModelSettings): string {
  const { url, version } = DEFAULTS[provider];
  const given = (baseUrl ?? url).replace(/\/+$/, '');
  return /^\w+:\/\/[^/]+$/.test(given) ? `${given}/${version}` : given;
}

/** Loads only the provider in use. */
export async function openModel(settings: ModelSettings, name: string): Promise<LanguageModel> {
  const { provider, headers } = settings;
  const apiKey = keyOf(settings, process.env);
  if (!apiKey && !settings.baseUrl) throw noKey(provider);
  const options = { baseURL: baseUrlOf(settings), headers, apiKey: apiKey ?? '', fetch: post };
  if (provider === 'anthropic') return (await import('@ai-sdk/anthropic')).createAnthropic(options)(name);
  if (provider === 'google') return (await import('@ai-sdk/google')).createGoogleGenerativeAI(options)(name);
  // OpenAI's own reasoning models refuse the older name of this limit, which other servers still expect.
  const renameLimit = ({ max_tokens, ...body }: Record<string, unknown>) => ({
    ...body,
    max_completion_tokens: max_tokens,
  });
  return (await import('@ai-sdk/openai-compatible')).createOpenAICompatible({
    ...options,
    name: provider,
    includeUsage: true,
    transformRequestBody: provider === 'openai' ? renameLimit : undefined,
  })(name);
}
