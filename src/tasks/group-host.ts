import { MeshError, problemOf } from '../base/errors.ts';
import { shortId } from '../base/ids.ts';
import { Group, type GroupDriver } from './group.ts';
import type { TaskHost } from './host.ts';
import { CANCELLED } from './local-host.ts';
import type { TaskRecord } from './record.ts';
import { addUsage } from './state.ts';
import type { Answer, Ending, TaskSummary, Usage } from './task.ts';
import type { Tasks } from './tasks.ts';

/** Runs fan-outs and debates. Their children's permission requests show as their own. */
export class GroupHost implements TaskHost {
  readonly drivers = new Map<TaskSummary['kind'], GroupDriver<never>>();
  /** Set while the node stops. */
  stopping = false;
  readonly #tasks: Tasks;
  readonly #running = new Map<string, AbortController>();

  constructor(tasks: Tasks) {
    this.#tasks = tasks;
    tasks.journal.on('stored', ({ task: { parent } }, events) => {
      const concernsRequests = events.some(({ type }) => type === 'request' || type === 'decision' || type === 'end');
      if (parent !== undefined && concernsRequests && this.#running.has(parent)) this.#raiseRequests(parent);
    });
  }

  advance(id: string): void {
    const { journal } = this.#tasks;
    const { task, pending, notes } = journal.get(id);
    const [next] = pending;
    const driver = this.drivers.get(task.kind);
    if (!next || !driver || this.#running.has(id)) return;
    const cancel = new AbortController();
    this.#running.set(id, cancel);
    if (!next.begun) journal.append(id, { type: 'begin', turn: next.id, at: Date.now() });
    else this.#raiseRequests(id);
    if (notes.cancel) this.cancel(id);

    const group = new Group<never>(this.#tasks, id, journal.turn(id, next.id), cancel.signal);
    void driver
      .run(group)
      .catch((error: unknown): Ending => ({ state: 'failed', error: problemOf(error) }))
      .then((ending) => {
        this.#running.delete(id);
        const children = this.#children(id);
        for (const child of children) this.#tasks.cancel(child.task.id);
        const spent = children.reduce<Usage | undefined>((sum, child) => addUsage(sum, child.task.usage), undefined);
        const usage = { ...spent, ms: Date.now() - task.createdAt };
        journal.append(id, {
          type: 'end',
          turn: next.id,
          at: Date.now(),
          ...(cancel.signal.aborted ? CANCELLED : ending),
          usage,
        });
      });
  }

  async answer(id: string, answer: Answer, by: string): Promise<void> {
    const request = answer.request ?? this.#tasks.journal.get(id).task.requests[0]?.id;
    const child = this.#children(id).find(({ task }) => task.requests.some((open) => open.id === request));
    if (!child) throw new MeshError('conflict', `Task ${shortId(id)} has no such open permission request.`);
    await this.#tasks.answer(child.task.id, { ...answer, request }, by);
    this.#raiseRequests(id);
  }

  cancel(id: string): void {
    const cancel = this.#running.get(id);
    if (!cancel) return;
    this.#tasks.journal.note(id, { cancel: [] });
    cancel.abort();
    for (const { task } of this.#children(id)) this.#tasks.cancel(task.id);
  }

  release(id: string): void {
    for (const { task } of this.#children(id)) this.#tasks.release(task.id);
  }

  details(id: string, withText: boolean): object | undefined {
    const { task, notes } = this.#tasks.journal.get(id);
    return this.drivers.get(task.kind)?.details(this.#tasks, id, notes.plan as never, withText);
  }

  #children(id: string): TaskRecord[] {
    return this.#tasks.children(id);
  }

  #raiseRequests(id: string): void {
    const { journal } = this.#tasks;
    const open = this.#children(id).flatMap(({ task }) =>
      task.requests.map((request) => ({ ...request, from: `${task.peer}/${task.agent}` })),
    );
    const raised = [...journal.get(id).task.requests];
    for (const request of open)
      if (!raised.some((one) => one.id === request.id)) journal.append(id, { type: 'request', request });
    for (const { id: request, toolCall } of raised) {
      if (open.some((one) => one.id === request)) continue;
      // The child's own events say who decided, and how.
      journal.append(id, {
        type: 'decision',
        request,
        title: toolCall.title ?? '',
        allowed: false,
        reason: 'withdrawn',
        at: Date.now(),
      });
    }
  }
}
