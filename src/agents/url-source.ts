import type { Stream } from '@agentclientprotocol/sdk';
import { streamChannel } from '../acp/stream-channel.ts';
import { ignore, within } from '../base/async.ts';
import { MeshError, messageOf, systemReason } from '../base/errors.ts';
import { MESSAGE_LIMITS } from '../base/limits.ts';
import { AcpSource } from './acp-source.ts';
import type { AgentConfig } from './agent-config.ts';
import type { AgentLabel } from './agent-error.ts';
import { AgentConnection, type AgentPipe } from './connection.ts';
import type { AgentSession, SessionRequest } from './session.ts';
import type { Report } from './sources.ts';

const PING_MS = 15_000;
const CHECK_MS = { well: 30_000, failing: 3000 };

async function openStream(url: string, headers: Record<string, string>): Promise<Stream> {
  if (/^http/i.test(url)) {
    const { createHttpStream } = await import('@agentclientprotocol/sdk/experimental/http-client');
    // A redirect would take the headers to another host.
    const direct: typeof fetch = (input, init) => fetch(input, { ...init, redirect: 'error' });
    return createHttpStream(url, { headers, fetch: direct, maxMessageBytes: MESSAGE_LIMITS.bytes });
  }
  const [{ createWebSocketStream }, { WebSocket }] = await Promise.all([
    import('@agentclientprotocol/sdk/experimental/ws-client'),
    import('ws'),
  ]);
  /** Without pings, a server that vanished would look like one that is thinking. */
  class Watched extends WebSocket {
    constructor(address: string, protocols?: string | string[]) {
      super(address, protocols, { headers, maxPayload: MESSAGE_LIMITS.bytes, handshakeTimeout: 2 * PING_MS });
      let heard = true;
      const timer = setInterval(() => {
        if (this.readyState !== WebSocket.OPEN) return;
        if (heard) this.ping();
        else this.terminate();
        heard = false;
      }, PING_MS);
      this.once('upgrade', ({ socket }) => this.once('open', () => socket.on('data', () => (heard = true))));
      // Closing during the handshake is reported as an error, after the SDK has stopped listening.
      this.on('error', ignore).once('close', () => clearInterval(timer));
    }
  }
  return createWebSocketStream(url, { WebSocket: Watched });
}

/** The innermost cause says most: `fetch` and the SDK both wrap what the system said. */
function reasonOf(error: unknown): string {
  const { cause, error: inner = cause } = Object(error);
  return inner ? reasonOf(inner) : systemReason(error);
}

function urlPipe(agent: AgentLabel, url: string, headers: Record<string, string>): AgentPipe {
  let reason: string | undefined;
  const channel = streamChannel(openStream(url, headers), (error) => {
    reason ??= reasonOf(error);
  });
  return {
    channel,
    tail: () => '',
    noise: ignore,
    stop: async () => channel.close(),
    // The path and the query may hold a key.
    whyClosed: async () =>
      new MeshError(
        'agent_exited',
        agent.redact(`${agent.label} has no connection to ${new URL(url).host}: ${reason ?? 'it was closed'}.`),
      ),
  };
}

/** An ACP agent on another machine. No process tells when it is gone, so it is checked by connecting. */
export class UrlSource extends AcpSource {
  readonly #cwd: string;
  #timer?: NodeJS.Timeout;
  #checking?: AgentPipe;

  constructor(agent: AgentLabel, config: AgentConfig & { url: string }, report: Report, recovered: () => void) {
    const pipe = () => urlPipe(agent, config.url, config.headers ?? {});
    super(agent, config, pipe, report);
    this.#cwd = config.cwd ?? '/tmp';
    const check = async () => {
      this.#checking = pipe();
      const answered = new AgentConnection(this.#checking, agent, ignore).ready.then(() => '', messageOf);
      const fault = (await within(config.timeouts.start * 1000, answered)) ?? `${agent.label} does not answer.`;
      await this.#checking.stop();
      if (!this.#timer) return;
      if (fault) report({ kind: 'failing' }, fault);
      else recovered();
      this.#timer = setTimeout(check, fault ? CHECK_MS.failing : CHECK_MS.well);
    };
    this.#timer = setTimeout(check);
  }

  override open(request: SessionRequest): Promise<AgentSession> {
    return super.open({ ...request, cwd: this.#cwd });
  }

  override retire(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    super.retire();
  }

  override async stop(): Promise<void> {
    this.retire();
    await Promise.all([this.#checking?.stop(), super.stop()]);
  }
}
