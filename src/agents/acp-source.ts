import { join } from 'node:path';
import { abortable } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import { readText } from '../base/files.ts';
import { isSecret, pathInside } from '../base/paths.ts';
import { AcpSession } from './acp-session.ts';
import type { AgentConfig } from './agent-config.ts';
import { type AgentLabel, AgentTrouble, loginRemedy, startFailure, withTail } from './agent-error.ts';
import { AgentConnection, type AgentPipe } from './connection.ts';
import { offersIn } from './offers.ts';
import { obeyedSettings } from './presets.ts';
import type { AgentSession, SessionRequest, SessionSource } from './session.ts';
import type { Report } from './sources.ts';
import { troubleOfNotice } from './trouble.ts';

/** Starting the spare sooner would slow the task that has just started. */
const SPARE_DELAY_MS = 1000;

/** An ACP agent's connections: one for each task with a spare kept ready, or one that all tasks share. */
export class AcpSource implements SessionSource {
  accepts?: string[];
  offers?: SessionSource['offers'];
  readonly #agent: AgentLabel;
  readonly #config: AgentConfig;
  readonly #pipe: (distrusted?: string) => AgentPipe;
  readonly #report: Report;
  /** Every connection that has not been stopped, with its number of sessions. */
  readonly #users = new Map<AgentConnection, number>();
  /** The one that the next session gets: the spare, or the shared one. */
  #next?: AgentConnection;
  #spareTimer?: NodeJS.Timeout;
  #idleTimer?: NodeJS.Timeout;
  #stopped = false;

  constructor(agent: AgentLabel, config: AgentConfig, pipe: (distrusted?: string) => AgentPipe, report: Report) {
    this.#agent = agent;
    this.#config = config;
    this.#pipe = pipe;
    this.#report = report;
  }

  async open(request: SessionRequest): Promise<AgentSession> {
    const { preset, label } = this.#agent;
    const distrust =
      preset?.distrust && obeyedSettings(preset, request.root, request.cwd).length > 0 ? preset.distrust : undefined;
    const connection = distrust ? this.#connect(request.cwd) : this.#take(request.resume);
    this.#users.set(connection, (this.#users.get(connection) ?? 0) + 1);
    const release = (spoiled: boolean) => this.#release(connection, spoiled);

    const { start } = this.#config.timeouts;
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => {
      late.reject(
        startFailure(
          'agent_start_timeout',
          withTail(`${label} was not ready within ${start} s.`, connection.pipe.tail()),
        ),
      );
    }, start * 1000);
    const session = new AcpSession({ connection, agent: this.#agent, config: this.#config, release });
    try {
      const preamble = distrust && !request.resume ? instructions(request, distrust.instructions) : undefined;
      await abortable(Promise.race([session.open(request, preamble), late.promise]), request.signal);
      this.#learn(connection);
      this.offers ??= offersIn(session.settings, this.#agent, this.#config);
      this.#keepReady();
      return session;
    } catch (error) {
      const failedToStart =
        error instanceof MeshError && !(error instanceof AgentTrouble) && /^(agent_|version)/.test(error.code);
      await session.close(error instanceof AgentTrouble || failedToStart);
      throw failedToStart ? new AgentTrouble({ kind: 'failing' }, error.code, error.message, error) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  retire(): void {
    const next = this.#next;
    this.#stopped = true;
    this.#next = undefined;
    clearTimeout(this.#spareTimer);
    clearTimeout(this.#idleTimer);
    if (next && this.#users.get(next) === 0) void this.#end(next);
  }

  async stop(): Promise<void> {
    this.retire();
    await Promise.all([...this.#users.keys()].map((connection) => this.#end(connection)));
  }

  #take(resume: string | undefined): AgentConnection {
    const next = this.#next;
    // Agents may number their sessions afresh in each process, so an old id can belong to another task here.
    if (resume !== undefined && next?.has(resume)) return this.#connect();
    const connection = next?.rpc.open ? next : this.#connect();
    this.#next = this.#config.reuse && !this.#stopped ? connection : undefined;
    return connection;
  }

  #connect(distrusted?: string): AgentConnection {
    const connection = new AgentConnection(this.#pipe(distrusted), this.#agent, (method, params) => {
      const trouble = troubleOfNotice(method, params);
      const { label } = this.#agent;
      // "ok" is also sent for a key that will be refused, so only a turn that works restores health.
      if (trouble?.kind === 'logged-out')
        this.#report(trouble, `${label} is not logged in. ${loginRemedy(this.#agent)}`);
      else if (trouble?.kind === 'rate-limited') this.#report(trouble, `${label} has used up its quota.`);
    });
    this.#users.set(connection, 0);
    void connection.rpc.closed.then(() => this.#end(connection));
    return connection;
  }

  #learn(connection: AgentConnection): void {
    if (this.accepts) return;
    void connection.ready.then(({ promptCapabilities: { image, audio, embeddedContext: resource } }) => {
      this.accepts = Object.entries({ image, audio, resource }).flatMap(([kind, taken]) => (taken ? kind : []));
    });
  }

  /** A ready process costs hundreds of megabytes, so one is kept only while the agent is in use. */
  #keepReady(): void {
    this.#idleTimer ??= setTimeout(
      () => this.#next && this.#users.get(this.#next) === 0 && this.#end(this.#next),
      this.#config.timeouts.keep * 1000,
    );
    this.#idleTimer.refresh();
    if (this.#config.reuse || !this.#config.spare || this.#next || this.#spareTimer) return;
    this.#spareTimer = setTimeout(() => {
      this.#spareTimer = undefined;
      try {
        if (!this.#stopped) this.#next ??= this.#connect();
        this.#idleTimer?.refresh();
      } catch {
        // The next task will meet the same error, and has someone to tell.
      }
    }, SPARE_DELAY_MS);
  }

  /** A shared connection that has misbehaved gets no new sessions, and is stopped after its last one. */
  async #release(connection: AgentConnection, spoiled: boolean): Promise<void> {
    const users = (this.#users.get(connection) ?? 1) - 1;
    this.#users.set(connection, users);
    if (spoiled && this.#next === connection) this.#next = undefined;
    if (users === 0 && this.#next !== connection) await this.#end(connection);
    else if (users === 0) this.#idleTimer?.refresh();
  }

  async #end(connection: AgentConnection): Promise<void> {
    if (this.#next === connection) this.#next = undefined;
    await connection.pipe.stop();
    this.#users.delete(connection);
  }
}

/** The project's instructions, for a process that was told not to read anything of the project's by itself. */
function instructions({ root }: SessionRequest, file: string): string | undefined {
  const inner = pathInside(root, file);
  const text = inner === undefined || isSecret(inner) ? undefined : readText(join(root, inner));
  return text && `The project's ${file}:\n\n${text}\n\n`;
}
