import { optionFor } from '../agents/permissions.ts';
import type { Release } from '../agents/slots.ts';
import { ignore } from '../base/async.ts';
import { MeshError } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import { isOpen } from './state.ts';
import type { OpenRequest } from './task.ts';
import type { Tasks } from './tasks.ts';
import type { TurnRun } from './turn-run.ts';

export const MAX_DEPTH = 3;
export const MAX_CHILDREN = 32;

/** What one turn has delegated. */
interface Brood {
  run: TurnRun;
  sent: number;
  loan?: Release;
  /** The children's requests that are being put to the parent's caller. */
  asking: Map<string, AbortController>;
}

/** Ties the tasks that a hosted agent starts to its own turn: its slot, its approvals and its end. */
export class Family {
  readonly #tasks: Tasks;
  readonly #broods = new Map<string, Brood>();

  constructor(tasks: Tasks) {
    this.#tasks = tasks;
    tasks.journal.on('stored', ({ task }, events) => {
      const has = (...types: string[]) => events.some(({ type }) => types.includes(type));
      if (task.children && task.kind === 'task' && has('end') && tasks.owns(task.id)) this.#end(task.id);
      if (task.parent !== undefined && has('prompt', 'request', 'decision', 'end', 'link')) this.#tend(task.parent);
    });
  }

  turnOf(parent: string): TurnRun {
    const run = this.#tasks.local.runOf(parent);
    if (run) return run;
    throw new MeshError('forbidden', `Task ${shortId(parent)} has no running turn, so it cannot delegate.`);
  }

  /** The turn on whose behalf `count` more tasks or follow-ups may be started. */
  admit(parent: string, count: number): TurnRun {
    const run = this.turnOf(parent);
    if ((run.turn.depth ?? 0) >= MAX_DEPTH) {
      const message = `Delegation is already ${MAX_DEPTH} levels deep, which is the limit and may be a loop. Do this work yourself.`;
      throw new MeshError('too_deep', message);
    }
    const known = this.#broods.get(parent);
    if (known && known.run !== run) this.#end(parent);
    const brood = this.#broods.get(parent) ?? { run, sent: 0, asking: new Map() };
    if (brood.sent + count > MAX_CHILDREN)
      throw new MeshError('too_large', `One turn may delegate at most ${MAX_CHILDREN} times. Do the rest yourself.`);
    brood.sent += count;
    this.#broods.set(parent, brood);
    return run;
  }

  /** Records a child that has just been started or continued. Its parent's turn may have ended meanwhile. */
  adopt(parent: string, id: string): void {
    const { journal } = this.#tasks;
    if (!journal.get(parent).task.children?.includes(id)) journal.append(parent, { type: 'child', id });
    if (!this.#broods.has(parent)) this.#tasks.cancel(id);
  }

  #tend(parent: string): void {
    const brood = this.#broods.get(parent);
    if (!brood) return;
    const open = this.#tasks.children(parent).filter(isOpen);
    if (open.length > 0) brood.loan ??= brood.run.agent.slots.lend();
    else {
      brood.loan?.();
      brood.loan = undefined;
    }
    const waiting = open.flatMap(({ task }) => task.requests.map((request) => ({ task, request })));
    for (const [id, asking] of brood.asking) if (!waiting.some(({ request }) => request.id === id)) asking.abort();
    for (const { task, request } of waiting) {
      if (brood.asking.has(request.id)) continue;
      const asking = new AbortController();
      brood.asking.set(request.id, asking);
      void this.#relay(brood.run, task.id, { from: `${task.peer}/${task.agent}`, ...request }, asking.signal)
        .catch(ignore)
        .finally(() => brood.asking.delete(request.id));
    }
  }

  /** The request becomes the parent's own. It loses its kind, since its paths mean nothing in the parent's directory. */
  async #relay(run: TurnRun, child: string, request: OpenRequest, signal: AbortSignal): Promise<void> {
    const { id, toolCall, question, from } = request;
    const options = request.options.filter(({ kind }) => kind.endsWith('_once'));
    const call = { ...toolCall, toolCallId: id, kind: 'other' };
    const reply = await (question
      ? run.question(question, signal)
      : run.permission({ id, from, toolCall: call, options }, signal));
    const allow = reply !== undefined && (question !== undefined || reply === optionFor(options, true));
    if (!signal.aborted)
      await this.#tasks.answer(child, { request: id, allow, text: question && reply }, run.agent.label);
  }

  /** However a turn ends, nobody is left to collect what it delegated. */
  #end(parent: string): void {
    const brood = this.#broods.get(parent);
    if (brood && brood.run === this.#tasks.local.runOf(parent)) return;
    brood?.loan?.();
    this.#broods.delete(parent);
    for (const child of this.#tasks.children(parent)) if (isOpen(child)) this.#tasks.cancel(child.task.id);
  }
}
