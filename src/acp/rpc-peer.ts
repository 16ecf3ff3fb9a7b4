import {
  createJSONRPCErrorResponse,
  createJSONRPCNotification,
  createJSONRPCRequest,
  createJSONRPCSuccessResponse,
  isJSONRPCID,
  JSONRPCClient,
  type JSONRPCID,
  type JSONRPCResponse,
} from 'json-rpc-2.0';
import '../base/polyfill.ts';
import { MeshError } from '../base/errors.ts';
import { holdsMoreValues } from '../base/json-values.ts';
import { formatBytes, type MessageLimits, OPEN_REQUESTS } from '../base/limits.ts';
import type { Channel } from './channel.ts';
import { excerptOf } from './framing.ts';
import { fromWire, methodNotFound, RPC_CODES, RpcError, toWire } from './wire-errors.ts';

export interface Call {
  /** Fires when the caller cancels the request or goes away. */
  readonly signal: AbortSignal;
}

export interface RpcHandlers {
  request?(method: string, params: unknown, call: Call): unknown;
  /** Called in order of arrival. `size` is the length of the message's text. */
  notification?(method: string, params: unknown, size: number): void;
  /** Takes what is not a JSON-RPC message. Without it, the sender is answered with an error. */
  noise?(text: string): void;
  /** A message broke a limit and was dropped. `excerpt` holds its two ends. */
  refused?(error: MeshError, excerpt: string): void;
}

const CANCEL = '$/cancel_request';
const ID_AT_AN_END = /^\s*\{[^{[]*?"id"\s*:\s*(\d+|"[^"\\]*")|"id"\s*:\s*(\d+|"[^"\\]*")[^{}]*}\s*$/;

function deeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => deeperThan(inner, depth - 1));
}

/** One end of a JSON-RPC connection, on which both ends may call. ACP has no batches. */
export class RpcPeer {
  handlers: RpcHandlers;
  readonly closed: Promise<void>;
  readonly #channel: Channel;
  readonly #limits: MessageLimits;
  readonly #client = new JSONRPCClient((message) => this.#send(message));
  readonly #serving = new Map<JSONRPCID, AbortController>();
  #lastId = 0;
  #open = true;

  constructor(channel: Channel, limits: MessageLimits, handlers: RpcHandlers = {}) {
    this.#channel = channel;
    this.#limits = limits;
    this.handlers = handlers;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.closed = promise;
    channel.listen(
      {
        message: (text) => this.#receive(text),
        oversize: (excerpt) => this.#refuse(`is larger than the limit of ${formatBytes(limits.bytes)}`, excerpt),
        closed: () => {
          this.#open = false;
          this.#client.rejectAllPendingRequests('closed');
          for (const call of this.#serving.values()) call.abort(disconnected());
          resolve();
        },
      },
      limits.bytes,
    );
  }

  get open(): boolean {
    return this.#open;
  }

  /** Rejects with the other end's `RpcError`, with `disconnected`, or with the signal's reason. */
  async request<T>(method: string, params: unknown, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    if (!this.#open) throw disconnected();
    const id = ++this.#lastId;
    const cancel = () => {
      this.notify(CANCEL, { requestId: id });
      this.#client.receive(createJSONRPCErrorResponse(id, RPC_CODES.cancelled, 'cancelled'));
    };
    signal?.addEventListener('abort', cancel);
    const { result, error } = await this.#client.requestAdvanced(createJSONRPCRequest(id, method, params));
    signal?.removeEventListener('abort', cancel);
    if (!error) return result as T;
    signal?.throwIfAborted();
    // The library reports a closed connection with code 0.
    if (error.code === 0 && !this.#open) throw disconnected();
    const code = Number.isInteger(error.code) ? error.code : RPC_CODES.internal;
    throw new RpcError(typeof error.message === 'string' ? error.message : 'Unknown error', code, error.data);
  }

  /** A request to another acpmesh process, whose errors come back as `MeshError`. */
  call<T>(operation: string, params: unknown, signal?: AbortSignal): Promise<T> {
    return this.request<T>(`_acpmesh/${operation}`, params, signal).catch((error: unknown) => {
      throw fromWire(error);
    });
  }

  notify(method: string, params: unknown): void {
    this.#send(createJSONRPCNotification(method, params));
  }

  drained(): Promise<void> {
    return this.#channel.drained();
  }

  close(): void {
    this.#channel.close();
  }

  #send(message: unknown): void {
    if (this.#open) this.#channel.send(JSON.stringify(message));
  }

  #receive(text: string): void {
    if (holdsMoreValues(text, this.#limits.values)) {
      this.#refuse(`holds more than ${this.#limits.values} values`, excerptOf(text));
      return;
    }
    let message: Partial<Record<'id' | 'method' | 'params' | 'result' | 'error', unknown>> | null;
    try {
      message = JSON.parse(text);
    } catch {
      if (text.trim() !== '') this.#reject(text, RPC_CODES.parse, 'Parse error');
      return;
    }
    // Deep values overflow the stack of whatever serializes them next.
    const { depth } = this.#limits;
    if (text.length > depth * 2 && deeperThan(message, depth)) {
      this.#refuse(`is nested more than ${depth} levels deep`, excerptOf(text));
      return;
    }
    const { id, method, params, result, error } = message ?? {};
    const answers = result !== undefined || error !== undefined;
    if (typeof method === 'string' && id === undefined) this.#notified(method, params, text.length);
    else if (typeof method === 'string' && isJSONRPCID(id)) void this.#serve(id, method, params);
    else if (answers && isJSONRPCID(id)) this.#client.receive(message as JSONRPCResponse);
    else this.#reject(text, RPC_CODES.invalidRequest, 'Invalid request');
  }

  #notified(method: string, params: unknown, size: number): void {
    if (method !== CANCEL) this.handlers.notification?.(method, params, size);
    else {
      const id = (params as { requestId?: JSONRPCID } | null | undefined)?.requestId ?? null;
      this.#serving.get(id)?.abort(new RpcError('Request cancelled', RPC_CODES.cancelled));
    }
  }

  async #serve(id: JSONRPCID, method: string, params: unknown): Promise<void> {
    const call = new AbortController();
    try {
      if (this.#serving.size >= OPEN_REQUESTS) {
        throw new MeshError('busy', `More than ${OPEN_REQUESTS} requests are open on this connection.`);
      }
      if (!this.handlers.request) throw methodNotFound(method);
      this.#serving.set(id, call);
      this.#send(createJSONRPCSuccessResponse(id, (await this.handlers.request(method, params, call)) ?? {}));
    } catch (error) {
      this.#fail(id, error);
    } finally {
      this.#serving.delete(id);
    }
  }

  #fail(id: JSONRPCID, error: unknown): void {
    this.#send({ jsonrpc: '2.0', id, error: toWire(error) });
  }

  #reject(text: string, code: number, message: string): void {
    if (this.handlers.noise) this.handlers.noise(text);
    else this.#fail(null, new RpcError(message, code));
  }

  /** Whoever waits for the dropped message, on either end, gets an error in its place. */
  #refuse(fault: string, excerpt: string): void {
    const error = new MeshError('too_large', `A message ${fault}.`);
    const [, first, last] = ID_AT_AN_END.exec(excerpt) ?? [];
    const found = first ?? last;
    const id = found === undefined ? null : found.startsWith('"') ? found.slice(1, -1) : Number(found);
    this.handlers.refused?.(error, excerpt);
    const isResponse = /^\s*\{[^{[]*?"(result|error)"\s*:/.test(excerpt);
    if (isResponse) this.#client.receive({ jsonrpc: '2.0', id, error: toWire(error) });
    else if (id !== null || !this.handlers.noise) this.#fail(id, error);
  }
}

const disconnected = () => new MeshError('disconnected', 'The connection closed.');
