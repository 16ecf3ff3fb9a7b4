import * as z from 'zod';
import { MeshError } from '../base/errors.ts';
import { httpGet } from '../base/http-get.ts';
import { MIB } from '../base/limits.ts';
import { AgentConfig } from './agent-config.ts';

/** Those of Ollama, LM Studio, llama.cpp and vLLM. */
const USUAL_PORTS = '11434,1234,8080,8000';
const PROBE = { ms: 1000, maxBytes: MIB, redirects: 0 };
/** Models that cannot chat, and those that Ollama runs on its own servers. */
const UNSUITABLE = /embed|rerank|whisper|minilm|\bbge-|[:-]cloud$/i;

const tokens = z.int().min(2048).optional().catch(undefined);
/** vLLM and llama.cpp each tell the size of the context in their own way. */
const Entry = z.object({
  id: z.string().max(600),
  max_model_len: tokens,
  meta: z.object({ n_ctx: tokens }).nullish().catch(null),
});
const Listing = z.object({ data: z.array(Entry) });

function portsOf(list: string): string[] {
  const ports = list.split(/[\s,]+/).filter(Boolean);
  if (ports.every((port) => /^[1-9]\d*$/.test(port) && Number(port) < 65_536)) return [...new Set(ports)];
  throw new MeshError('config', `ACPMESH_MODEL_PORTS is "${list}". Give port numbers with commas between, or nothing.`);
}

async function agentAt(port: string): Promise<[port: string, AgentConfig] | undefined> {
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  try {
    const { data } = Listing.parse(JSON.parse(String((await httpGet(`${baseUrl}/models`, PROBE)).body)));
    const [first, ...rest] = data.filter(({ id }) => !UNSUITABLE.test(id));
    const others = rest.slice(0, 200).map(({ id }) => id);
    const contextWindow = first?.max_model_len ?? first?.meta?.n_ctx;
    const model = first && { baseUrl, name: first.id, others, contextWindow };
    return model && [port, AgentConfig.parse({ model, description: model.name })];
  } catch {
    return undefined; // Nothing is there, or it is some other server.
  }
}

/** The built-in agent on each OpenAI-compatible server of this machine, by the name to offer it under. */
export async function findModelServers(
  ports = process.env.ACPMESH_MODEL_PORTS ?? USUAL_PORTS,
): Promise<Record<string, AgentConfig>> {
  const found = (await Promise.all(portsOf(ports).map(agentAt))).filter((one) => one !== undefined);
  return Object.fromEntries(found.map(([port, config], at) => [at === 0 ? 'local' : `local-${port}`, config]));
}
