import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable, Writable } from 'node:stream';
import { json } from 'node:stream/consumers';
import * as acp from '@agentclientprotocol/sdk';
import { onStop, TestNode } from './nodes.ts';
import { startScriptedModel } from './scripted-model.ts';

export const call = (tool, args = {}) => `CALL ${tool} ${JSON.stringify(args)}\n`;
export const beside = (tool, args = {}) => call(tool, args).replace('CALL', 'WITH');

/** The scripted model, with the body of each request that it has had. */
export async function scripted() {
  const requests = [];
  const { url, close } = await startScriptedModel({ onRequest: ({ body }) => requests.push(body) });
  onStop(close);
  return { url, requests };
}

/** An HTTP server on loopback, with the path of each request that it has had. */
export async function site(handle) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onStop(close);
  const { port } = server.address();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, paths, close };
}

/**
 * An OpenAI-compatible model that may misbehave. `reply(body, number)` returns `text`, `calls` as [name, arguments],
 * `finish` (null for a stream that stops short), `tokens`, or a `status` with a `message`.
 */
export async function puppet(reply) {
  const requests = [];
  const server = await site(async (request, response) => {
    const body = await json(request);
    requests.push({ ...body, headers: request.headers });
    const {
      text,
      calls,
      finish = calls ? 'tool_calls' : 'stop',
      tokens = 1,
      ...failure
    } = reply(body, requests.length);
    if (failure.status) return response.writeHead(failure.status).end(JSON.stringify({ error: failure }));
    const send = (choice, usage) => response.write(`data: ${JSON.stringify({ choices: [choice], usage })}\n\n`);
    const invocations = calls?.map(([name, args = {}], index) => ({
      index,
      id: `call_${requests.length}_${index}`,
      function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
    }));
    send({ delta: { content: text, tool_calls: invocations } });
    if (finish) send({ delta: {}, finish_reason: finish }, { prompt_tokens: tokens, completion_tokens: 0 });
    response.end();
  });
  return { ...server, requests };
}

/** A home whose first agent is the built-in one. No node runs there. */
export const homeWith = (url, { model, ...settings } = {}, env) =>
  new TestNode('solo', { agents: { own: { model: { baseUrl: url, name: 'm', ...model }, ...settings } } }, { env });

/** `acpmesh agent` as an editor sees it, through the official SDK. Set `consent` and `answer` to play the person. */
export async function editor(home, { args = ['agent'], forms = true } = {}) {
  const running = home.spawn(args);
  const { stdin, stdout } = running.child;
  const bytes = Readable.toWeb(stdout).pipeThrough(new TextEncoderStream());
  const self = { running, updates: [], asked: [], consent: 'allow_once', answer: undefined, sessionId: '' };
  const { agent } = acp
    .client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void self.updates.push(params.update))
    .onRequest('session/request_permission', async ({ params }) => {
      self.asked.push(params);
      const wanted = typeof self.consent === 'function' ? await self.consent(params) : self.consent;
      const { optionId } = params.options.find(({ kind }) => kind === wanted) ?? params.options[0];
      return { outcome: { outcome: 'selected', optionId } };
    })
    .onRequest('elicitation/create', ({ params }) => {
      self.asked.push(params);
      return self.answer ? { action: 'accept', content: { answer: self.answer } } : { action: 'decline' };
    })
    .connect(acp.ndJsonStream(Writable.toWeb(stdin), bytes));
  await agent.request('initialize', {
    protocolVersion: 1,
    clientCapabilities: forms ? { elicitation: { form: {} } } : {},
  });
  const request = (method, params) => agent.request(method, { sessionId: self.sessionId, ...params });
  const said = (from = 0, kind = 'agent_message_chunk') =>
    self.updates
      .slice(from)
      .flatMap((update) => (update.sessionUpdate === kind ? update.content.text : []))
      .join('');
  return Object.assign(self, {
    request,
    said,
    cancel: () => agent.notify('session/cancel', { sessionId: self.sessionId }),
    async open(cwd = home.cwd, mcpServers = []) {
      ({ sessionId: self.sessionId } = await agent.request('session/new', { cwd, mcpServers }));
      return self;
    },
    async prompt(...lines) {
      const from = self.updates.length;
      const response = await request('session/prompt', { prompt: [{ type: 'text', text: lines.join('') }] });
      return { ...response, text: said(from) };
    },
    /** The answer's text. */
    say: async (...lines) => (await self.prompt(...lines)).text,
  });
}

/** An open session of the built-in agent, on `model` or else the scripted one. */
export async function solo(settings, { model, env } = {}) {
  const server = model ?? (await scripted());
  const home = homeWith(server.url, settings, env);
  return Object.assign(await (await editor(home)).open(), { home, cwd: home.cwd, requests: server.requests });
}
