import type { SessionUpdate } from '../acp/content.ts';
import { localized } from '../acp/links.ts';
import type { Question } from '../acp/question.ts';
import { isToolUpdate, ToolCalls } from '../acp/updates.ts';
import type { HostedAgent } from '../agents/hosted-agent.ts';
import type { AgentSession, PermissionRequest, Place, SessionListener, TurnResult } from '../agents/session.ts';
import type { Release } from '../agents/slots.ts';
import { abortable, ignore, within } from '../base/async.ts';
import { type ErrorCode, MeshError, messageOf, problemOf } from '../base/errors.ts';
import { formatBytes, MIB, TURN_OUTPUT_BYTES } from '../base/limits.ts';
import { covers, lesser, type PermissionPolicy } from '../base/policy.ts';
import { Approvals } from './approvals.ts';
import { Clock } from './clock.ts';
import { runCheck, runSetup, type Shell } from './commands.ts';
import type { Courier } from './courier.ts';
import type { Directories } from './directories.ts';
import type { Journal } from './journal.ts';
import type { IdleSessions } from './sessions.ts';
import { type Site, siteFor } from './sites.ts';
import type { Ending, HostEvent, Turn } from './task.ts';

const CANCEL_GRACE_MS = 2000;
const UNSTORED_BYTES = 16 * MIB;

/** Errors that, before any tool call, prove that the agent did nothing. */
const REFUSALS = ['agent_missing', 'logged_out', 'rate_limited'];

export interface TurnContext {
  journal: Journal;
  directories: Directories;
  courier: Courier;
  sessions: IdleSessions;
  /** Marks this node's processes. */
  owner: string;
  cap(): PermissionPolicy;
  listener(id: string): SessionListener;
}

/** Adds what changed to an ending. A turn whose work cannot be brought back has not completed. */
export async function withChanges(site: Site, ending: Ending): Promise<Ending> {
  try {
    return { ...ending, changes: await site.record() };
  } catch (cause) {
    const error = {
      code: 'workspace',
      message: `The changes are still in the task's directory, but could not be stored. ${messageOf(cause)}`,
    };
    return { ...ending, ...(ending.state === 'completed' && { state: 'failed' }), error: ending.error ?? error };
  }
}

/** Runs one turn on one agent, from the wait for a slot to its ending. */
export class TurnRun implements SessionListener {
  readonly turn: Turn;
  readonly agent: HostedAgent;
  approvals?: Approvals;
  readonly #context: TurnContext;
  readonly #id: string;
  readonly #site: Site;
  readonly #abort = new AbortController();
  readonly #clock = new Clock<'total' | 'agent' | 'idle'>();
  readonly #toolCalls = new ToolCalls();
  #session?: AgentSession;
  #stopped?: { ending: Ending; keep: boolean };
  #place?: Place;
  #began = 0;
  #prompted = false;
  #acted = false;
  #spoke = false;
  #bytes = 0;
  #unstoredBytes = 0;

  constructor(context: TurnContext, id: string, agent: HostedAgent, turn: Turn) {
    this.#context = context;
    this.#id = id;
    this.agent = agent;
    this.turn = turn;
    this.#site = siteFor(context, id, turn, agent.config.url !== undefined);
    if (turn.role) context.journal.note(id, { role: turn.role });
  }

  /** Never rejects. `slot` is one that was taken when the task was admitted. */
  async run(slot?: Release): Promise<Ending> {
    const { signal } = this.#abort;
    let release = slot;
    this.#limit('total', this.turn.timeout);
    try {
      if (this.#site.wait) await this.#site.wait(signal);
      const { slots } = this.agent;
      release ??= slots.takeNow() ?? (await (this.turn.depth ? slots.takeOrBorrow(signal) : slots.take(signal)));
      signal.throwIfAborted();
      this.#began = Date.now();
      this.#record({ type: 'begin', turn: this.turn.id, at: this.#began });
      this.#limit('agent', this.agent.config.timeouts.total);
      const ending = await this.#conclude(await this.#converse(signal).catch((error: unknown) => this.#failure(error)));
      return { ...ending, unasked: this.approvals?.unasked, usage: { ...ending.usage, ms: Date.now() - this.#began } };
    } catch (error) {
      return this.#failure(error);
    } finally {
      this.#clock.stop();
      release?.();
      this.#site.leave(this.turn.check !== undefined);
    }
  }

  /** The first reason given is the one recorded. */
  stop(ending: Ending, keep = false): void {
    this.#stopped ??= { ending, keep };
    this.#abort.abort();
  }

  update(update: SessionUpdate, size: number): void {
    this.active();
    const { failure } = this.#context.journal;
    this.#bytes += size;
    this.#unstoredBytes = failure ? this.#unstoredBytes + size : 0;
    if (this.#bytes > TURN_OUTPUT_BYTES) {
      this.#fail('too_large', `sent more than ${formatBytes(TURN_OUTPUT_BYTES)} in one turn`);
    } else if (failure && this.#unstoredBytes > UNSTORED_BYTES) {
      this.broken(failure);
    } else {
      if (update.sessionUpdate === 'agent_message_chunk') this.#spoke = true;
      else if (isToolUpdate(update)) this.#act(update);
      this.#record({ type: 'update', update });
    }
  }

  async permission({ toolCall, ...rest }: PermissionRequest, signal: AbortSignal): Promise<string | undefined> {
    if (this.#stopped) return undefined;
    const option = await this.approvals?.decide({ toolCall: this.#act(toolCall), ...rest }, signal);
    if (this.approvals?.denied !== undefined) this.#spoke = false;
    this.active();
    return option;
  }

  async question(question: Question, signal: AbortSignal): Promise<string | undefined> {
    return this.#stopped ? undefined : this.approvals?.inquire(question, signal).finally(() => this.active());
  }

  active(): void {
    this.#clock.extend('idle', this.agent.config.timeouts.idle);
  }

  broken(error: MeshError): void {
    this.stop({ state: 'failed', error: problemOf(error) });
  }

  get #shell(): Shell {
    const { owner, cap } = this.#context;
    return { owner, cap: cap(), signal: this.#abort.signal, record: (event) => this.#record(event) };
  }

  /** Readies the directory, and returns it with the policy that holds there. */
  async #prepare(signal: AbortSignal): Promise<{ place: Place; policy: PermissionPolicy }> {
    const place = await this.#site.enter(signal);
    this.#place = place;
    if (this.turn.tree && this.agent.config.url)
      this.#notice(`${this.agent.label} is at a URL, so it is sent no files.`);
    else if (this.turn.tree) this.#record({ type: 'entered', root: place.root });
    const cap = this.#context.cap();
    const { permissions: asked, ask: canAsk } = this.turn;
    const policy = lesser(cap, asked);
    if (policy !== asked) this.#notice(`${this.agent.label} allows at most --${cap}.`);
    const delegates = this.agent.config.delegates.length > 0;
    this.approvals = new Approvals({ policy: asked, cap, canAsk, delegates, ...place }, this.#clock, (event) =>
      this.#record(event),
    );
    signal.throwIfAborted();
    // A task that only reads needs nothing built.
    if (this.#site.setup && covers(asked, 'approve-edits'))
      await runSetup(this.#shell, this.approvals, this.#site.setup, place.root);

    const settings = this.agent.mustNotSee(place);
    if (settings.length > 0 && this.#site.hide) {
      this.#notice(
        `Hidden from the agent, since they could grant it permissions: ${(await this.#site.hide(settings)).join(', ')}`,
      );
    } else if (settings.length > 0 && policy !== 'approve-all') {
      throw new MeshError(
        'forbidden',
        `${this.agent.label} would obey ${settings.join(', ')}, so it runs there only with --approve-all.`,
      );
    }
    return { place, policy };
  }

  async #converse(signal: AbortSignal): Promise<Ending> {
    const { journal, sessions } = this.#context;
    // The agent hears of a turn only once its beginning is on disk, so that it can never run twice.
    await journal.stored();
    this.#session = await sessions.take(this.#id);
    const { place, policy } = await this.#prepare(signal);
    this.#session ??= await this.#open(place, signal);
    const session = this.#session;
    await session.configure(this.turn, signal);
    signal.throwIfAborted();

    const { idle } = this.agent.config.timeouts;
    this.#clock.set('idle', idle, () => this.#fail('agent_stalled', `sent nothing for ${idle} s`));
    const { session: known, role } = journal.get(this.#id).notes;
    if (known !== session.id) journal.note(this.#id, { session: session.id });
    this.#prompted = true;
    const prompt = this.agent.guard(localized(this.turn.prompt, place.root), place, policy);
    const answered = session.prompt(prompt, { role, policy }, this.turn.traceparent);
    try {
      return this.#outcome(await abortable(answered, signal));
    } catch (error) {
      if (!this.#stopped) throw error;
      session.cancel();
      this.approvals?.withdrawAll();
      const heeded = await within(CANCEL_GRACE_MS, answered.catch(ignore));
      this.#stopped.keep &&= heeded !== undefined && !session.resumable;
      return this.#stopped.ending;
    }
  }

  #open(place: Place, signal: AbortSignal): Promise<AgentSession> {
    const { task, notes } = this.#context.journal.get(this.#id);
    if (notes.session === undefined && task.usage && task.attempts.length === 0) {
      this.#notice('The earlier turns never reached the agent, so this one starts a new session.');
    }
    const project = task.dir ?? (this.turn.tree ?? notes.site?.tree)?.store ?? '';
    const memory = { user: task.callerId, project };
    return this.agent.open({
      ...place,
      task: this.#id,
      memory,
      resume: notes.session,
      listener: this.#context.listener(this.#id),
      signal,
    });
  }

  #outcome({ stopReason, ...spent }: TurnResult): Ending {
    this.agent.succeeded(this.#began);
    const ending = { stopReason, usage: { ms: 0, ...spent } };
    const denied = this.approvals?.denied;
    if (denied !== undefined && (stopReason === 'cancelled' || !this.#spoke)) {
      const message = `A denied permission ended the turn on ${this.agent.label}: ${denied}`;
      return { ...ending, state: 'failed', error: { code: 'denied', message } };
    }
    if (stopReason === 'cancelled') return { ...ending, state: 'cancelled' };
    if (this.#spoke || this.#acted) return { ...ending, state: 'completed' };
    this.#notice(`${this.agent.label} ended its turn with no output: the answer is empty.`);
    return { ...ending, state: 'completed', empty: true };
  }

  #failure(cause: unknown): Ending {
    if (this.#stopped) return this.#stopped.ending;
    this.agent.failed(cause, this.#began);
    const error = problemOf(cause);
    const untouched = !this.#prompted || (!this.#acted && REFUSALS.includes(error.code));
    return { state: 'failed', error, untouched };
  }

  async #conclude(ending: Ending): Promise<Ending> {
    const session = this.#session;
    const { sessions, journal } = this.#context;
    this.#clock.clear('idle');
    this.approvals?.withdrawAll();
    // A turn that was cut short takes its processes with it: some agents leave commands running.
    const cutShort = this.#prompted && this.#stopped && !this.#stopped.keep;
    const unused = (ending.untouched || !this.#prompted) && journal.get(this.#id).task.turns === 1;
    if (session?.alive && !cutShort && !unused) sessions.park(this.#id, this.agent, session);
    else await sessions.close(this.#id, session);

    const recorded = await withChanges(this.#site, ending);
    const { check } = this.turn;
    if (check === undefined || !this.#place || recorded.state !== 'completed') return recorded;
    if (this.agent.config.url)
      return { ...recorded, check: { command: check, passed: false, ms: 0, output: 'The agent was sent no files.' } };
    return { ...recorded, check: await runCheck(this.#shell, check, this.#place.cwd), ...this.#stopped?.ending };
  }

  #act<T extends Record<string, unknown>>(toolCall: T): T {
    this.#acted = true;
    return this.#toolCalls.merge(toolCall);
  }

  #limit(name: 'total' | 'agent', seconds: number | undefined): void {
    if (seconds) this.#clock.set(name, seconds, () => this.#fail('timeout', 'did not finish within the time limit'));
  }

  #fail(code: ErrorCode, what: string): void {
    this.broken(new MeshError(code, `${this.agent.label} ${what}, and was stopped.`));
  }

  #notice(message: string): void {
    this.#record({ type: 'notice', level: 'warning', message });
  }

  #record(event: HostEvent): void {
    this.#context.journal.append(this.#id, event);
  }
}
