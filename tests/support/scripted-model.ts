import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { anthropic } from './scripted-model/anthropic.ts';
import type { StreamEvent } from './scripted-model/dialect.ts';
import { gemini } from './scripted-model/gemini.ts';
import { openaiChat } from './scripted-model/openai-chat.ts';
import { openaiResponses } from './scripted-model/openai-responses.ts';
import { type Failure, nextStep } from './scripted-model/script.ts';

export interface ModelRequest {
  method: string;
  path: string;
  body: unknown;
}

export interface ScriptedModelOptions {
  /** A free one by default. */
  port?: number;
  onRequest?: (request: ModelRequest) => void;
}

export interface ScriptedModel {
  url: string;
  /** Also cuts the answers that are still streaming. */
  close(): Promise<void>;
}

const dialects = [openaiChat, openaiResponses, anthropic, gemini];
const envelope = z.object({ model: z.string().optional(), stream: z.boolean().optional() });

/** Serves the model APIs of the real agents on loopback. The prompt decides the answer: see `nextStep`. */
export async function startScriptedModel({ port = 0, onRequest }: ScriptedModelOptions = {}): Promise<ScriptedModel> {
  const server = createServer(async (incoming, response) => {
    try {
      const request = await readRequest(incoming);
      onRequest?.(request);
      await answer(request, response);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else fail(response, { status: 400, error: { message: String(error) } });
    }
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

async function readRequest(incoming: IncomingMessage): Promise<ModelRequest> {
  const { method = 'GET', url = '/' } = incoming;
  return { method, path: url.replace(/\?.*/, ''), body: method === 'POST' ? await json(incoming) : undefined };
}

async function answer({ method, path, body }: ModelRequest, response: ServerResponse): Promise<void> {
  if (/count_?tokens$/i.test(path)) return send(response, 200, { input_tokens: 1, totalTokens: 1 });
  const dialect = dialects.find((each) => each.path.test(path));
  if (!dialect || !body) return fail(response, { status: 404, error: { message: `Nothing at ${method} ${path}` } });

  const step = nextStep(dialect.read(body));
  if (step.kind === 'failure') return fail(response, step);

  const { model, stream = path.endsWith(':streamGenerateContent') } = envelope.parse(body);
  if (!stream) {
    if (step.kind === 'call' || !dialect.whole) throw new Error('This step can only be streamed');
    return send(response, 200, dialect.whole(step.chunks.join(''), model));
  }

  const reply =
    step.kind === 'call' ? { call: step.call, text: paced([]) } : { text: paced(step.chunks, step.pauseMs) };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for await (const event of dialect.stream({ model, ...reply })) {
    if (response.destroyed) return;
    response.write(frame(event));
  }
  response.end();
}

async function* paced(chunks: string[], pauseMs?: number): AsyncIterable<string> {
  for (const chunk of chunks) {
    yield chunk;
    if (pauseMs) await sleep(pauseMs, undefined, { ref: false });
  }
}

function frame(event: StreamEvent): string {
  if (typeof event === 'string') return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

function fail(response: ServerResponse, { status, headers, error }: Failure): void {
  const fields = { type: 'scripted_error', code: status, message: 'scripted failure', ...error };
  send(response, status, { type: 'error', error: fields }, headers);
}

function send(response: ServerResponse, status: number, body: object, headers?: Record<string, string>): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}
