import { once } from 'node:events';
import { connect } from 'node:net';
import { createHttpStream } from '@agentclientprotocol/sdk/experimental/http-client';
import { WebSocket } from 'ws';
import { type Channel, LineChannel } from '../../src/acp/channel.ts';
import { streamChannel } from '../../src/acp/stream-channel.ts';
import { webSocketChannel } from '../../src/acp/websocket-channel.ts';
import { within } from '../../src/base/async.ts';
import { homeAt } from '../../src/base/home.ts';
import { tokenOf } from './acp-client.ts';
import { onStop, type TestNode } from './nodes.ts';

export interface Reply {
  result?: unknown;
  error?: { code: number; message: string; data?: { acpmesh?: string } };
}

const CLOSED: Reply = { error: { code: 0, message: 'closed', data: { acpmesh: 'closed' } } };

/** The project's code for a refusal, or else the JSON-RPC one. */
export const refusalOf = ({ error }: Reply) => error?.data?.acpmesh ?? error?.code;

/** A JSON-RPC client that checks nothing, and so can send anything. */
export class Probe {
  readonly channel: Channel;
  readonly closed: Promise<void>;
  /** The node's notifications and requests. */
  readonly heard: { method: string; params: unknown }[] = [];
  /** Answers the node's requests. */
  answer: (method: string, params: unknown) => object = () => ({ error: { code: -32601, message: 'Not served' } });
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #lastId = 1_000_000;

  constructor(channel: Channel) {
    this.channel = channel;
    this.closed = new Promise((closed) => {
      const message = (text: string) => {
        const { id, method, params, ...reply } = JSON.parse(text);
        if (method === undefined) return this.#waiting.get(id)?.(reply);
        this.heard.push({ method, params });
        if (id !== undefined) this.send({ id, ...this.answer(method, params) });
      };
      channel.listen({ message, oversize() {}, closed }, Infinity);
    });
    onStop(() => channel.close());
  }

  send(message: object): void {
    this.channel.send(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }

  /** `params` is JSON text. A call that outlasts `patienceMs` is cancelled, and must be answered all the same. */
  async raw(method: string, params: string, patienceMs?: number): Promise<Reply> {
    const id = ++this.#lastId;
    const reply = Promise.race([
      new Promise<Reply>((got) => this.#waiting.set(id, got)),
      this.closed.then(() => CLOSED),
    ]);
    this.channel.send(`{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${params}}`);
    if (patienceMs !== undefined && !(await within(patienceMs, reply)))
      this.send({ method: '$/cancel_request', params: { requestId: id } });
    return reply;
  }

  ask(method: string, params: unknown = {}, patienceMs?: number): Promise<Reply> {
    return this.raw(method, JSON.stringify(params), patienceMs);
  }
}

export const bearer = async (node: TestNode) => ({ authorization: `Bearer ${await tokenOf(node)}` });

async function initialized(channel: Channel): Promise<Probe> {
  const probe = new Probe(channel);
  await probe.ask('initialize', { protocolVersion: 1, clientCapabilities: {} });
  return probe;
}

/** Each way in which a node serves JSON-RPC to its owner. */
export const ownerProbes: Record<string, (node: TestNode) => Promise<Probe>> = {
  socket(node) {
    const socket = connect(homeAt(node.home).socket);
    return initialized(new LineChannel(socket, socket));
  },
  stdio(node) {
    const { child } = node.spawn(['acp']);
    child.stdout.removeAllListeners('data');
    return initialized(
      new LineChannel(
        child.stdout.map((text) => Buffer.from(text)),
        child.stdin,
      ),
    );
  },
  async websocket(node) {
    const socket = new WebSocket(`${node.url.replace('http', 'ws')}/acp`, { headers: await bearer(node) });
    await once(socket, 'open');
    return initialized(webSocketChannel(socket));
  },
  http: async (node) =>
    initialized(streamChannel(createHttpStream(`${node.url}/acp`, { headers: await bearer(node) }))),
};
