// A bare ACP v1 client over a child's stdio, with no dependency on the code that it measures.
import { type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import type { InitializeResponse, NewSessionResponse, PromptResponse, StopReason } from '@agentclientprotocol/sdk';
import { eachLine } from './lines.ts';

export interface Message {
  id?: number | string;
  method?: string;
  params?: { sessionId: string; update?: { sessionUpdate: string; content?: { text?: string } } };
  result?: unknown;
  error?: { code: number; message: string };
}

export interface ConnectOptions extends SpawnOptionsWithoutStdio {
  /** Where the agent runs, and the directory of its sessions. */
  cwd: string;
  /** Answers the agent's requests. Without it they get "method not found". */
  onRequest?: (method: string, params: unknown) => unknown;
  onMessage?: (message: Message) => void;
}

export interface AcpClient {
  readonly info: InitializeResponse;
  request<Result>(method: string, params: object): Promise<Result>;
  notify(method: string, params: object): void;
  newSession(): Promise<string>;
  prompt(sessionId: string, text: string): Promise<{ stopReason: StopReason; text: string }>;
  /** Resolves once the agent is gone, so that it takes no time from the next measurement. */
  close(): Promise<void>;
}

/** Starts `argv` as an ACP agent and initializes it. */
export async function connect(argv: readonly string[], options: ConnectOptions): Promise<AcpClient> {
  const [command = '', ...args] = argv;
  const { onRequest, onMessage, ...spawnOptions } = options;
  const child = spawn(command, args, { ...spawnOptions, stdio: ['pipe', 'pipe', 'inherit'] });
  const pending = new Map<Message['id'], { resolve(result: unknown): void; reject(error: Error): void }>();
  const texts = new Map<string, string[]>();
  let lastId = 0;
  let failure: Error | undefined;

  const send = (message: object) => void child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const request = <Result>(method: string, params: object) =>
    new Promise<Result>((resolve, reject) => {
      if (failure) return reject(failure);
      pending.set(++lastId, { resolve, reject });
      send({ id: lastId, method, params });
    });

  // A broken pipe is reported as the exit that caused it.
  child.stdin.on('error', () => {});
  child.on('error', (error) => {
    failure = error;
  });
  const closed = new Promise<void>((resolve) => {
    child.on('close', (code, signal) => {
      failure ??= new Error(`${argv.join(' ')} exited with ${signal ?? code}`);
      for (const { reject } of pending.values()) reject(failure);
      resolve();
    });
  });
  const close = () => {
    child.kill();
    return closed;
  };

  eachLine(child.stdout, async (line) => {
    const message: Message = JSON.parse(line);
    const { id, method, params, result, error } = message;
    onMessage?.(message);
    if (method === undefined) {
      if (error) pending.get(id)?.reject(Object.assign(new Error(error.message), error));
      else pending.get(id)?.resolve(result);
      pending.delete(id);
    } else if (id !== undefined) {
      if (onRequest) send({ id, result: await onRequest(method, params) });
      else send({ id, error: { code: -32601, message: `Method not found: ${method}` } });
    } else if (params?.update?.sessionUpdate === 'agent_message_chunk') {
      texts.get(params.sessionId)?.push(params.update.content?.text ?? '');
    }
  });

  async function newSession() {
    return (await request<NewSessionResponse>('session/new', { cwd: options.cwd, mcpServers: [] })).sessionId;
  }

  async function prompt(sessionId: string, text: string) {
    const parts: string[] = [];
    texts.set(sessionId, parts);
    try {
      const params = { sessionId, prompt: [{ type: 'text', text }] };
      const { stopReason } = await request<PromptResponse>('session/prompt', params);
      return { stopReason, text: parts.join('') };
    } finally {
      texts.delete(sessionId);
    }
  }

  try {
    const info = await request<InitializeResponse>('initialize', { protocolVersion: 1, clientCapabilities: {} });
    return { info, request, notify: (method, params) => send({ method, params }), newSession, prompt, close };
  } catch (error) {
    await close();
    throw error;
  }
}
