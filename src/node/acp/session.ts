import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { PromptResponse, StopReason } from '@agentclientprotocol/sdk';
import type * as z from 'zod';
import type { ContentBlock, SessionUpdate } from '../../acp/content.ts';
import type { Offers } from '../../agents/offers.ts';
import { ignore } from '../../base/async.ts';
import { MeshError } from '../../base/errors.ts';
import { newId, shortId } from '../../base/ids.ts';
import { pathInside } from '../../base/paths.ts';
import { targetOf } from '../../pool/eligibility.ts';
import { until } from '../../tasks/reading.ts';
import { isOpen } from '../../tasks/state.ts';
import type { Target } from '../../tasks/targets.ts';
import type { Ending } from '../../tasks/task.ts';
import { WorkspaceOptions } from '../carrying.ts';
import { delegate, followUp, Routing } from '../delegation.ts';
import type { Context } from '../operation.ts';
import { invoke } from '../operations.ts';
import type { Services } from '../services.ts';
import { TurnOptions } from '../turn-options.ts';
import { type AcpClient, Editor } from './client.ts';
import { commandsUpdate, takeCommand } from './commands.ts';
import {
  type Chosen,
  checkChoice,
  destinationOf,
  isGroup,
  type Menus,
  menusOf,
  offersOf,
  routingOf,
} from './destination.ts';
import { review } from './review.ts';
import { TaskView } from './task-view.ts';

export const SessionDefaults = Routing.extend(TurnOptions.omit({ ask: true }).shape).extend(
  WorkspaceOptions.pick({ workspace: true, dir: true }).shape,
);
export type SessionDefaults = z.infer<typeof SessionDefaults>;

const STOP_REASONS: StopReason[] = ['end_turn', 'max_tokens', 'max_turn_requests', 'refusal'];

function responseFor({ state, stopReason, error }: Ending): PromptResponse {
  if (state === 'cancelled') return { stopReason: 'cancelled' };
  if (error && error.code !== 'denied') throw MeshError.from(error);
  return { stopReason: STOP_REASONS.find((known) => known === stopReason) ?? 'end_turn' };
}

/**
 * One ACP session. Its first prompt starts a task under the session's id. A fan-out, a debate or
 * another target starts a further task, which the first one notes as a sequel.
 */
export class AcpSession {
  readonly id: string;
  readonly editor: Editor;
  readonly #node: Services;
  readonly #defaults: SessionDefaults;
  readonly #cwd: string;
  readonly #views: TaskView[] = [];
  readonly #opening: string;
  #chosen: Chosen;
  #offers: Offers = {};
  /** The task that plain prompts continue. */
  #conversation?: TaskView;
  #submitted: Promise<unknown> = Promise.resolve();
  #reviewed: Promise<unknown> = Promise.resolve();
  #reviews?: AbortController;
  #prompting = 0;
  #cancels = 0;

  constructor(id: string, node: Services, client: AcpClient, defaults: SessionDefaults, cwd: string) {
    this.id = id;
    this.editor = new Editor(client, id);
    this.#node = node;
    this.#defaults = defaults;
    this.#cwd = cwd;
    this.#opening = destinationOf(node, defaults);
    this.#chosen = { target: this.#opening, mode: defaults.mode, model: defaults.model };
  }

  async menus(): Promise<Menus> {
    const nodes = this.#node.mesh.nodes();
    this.#offers = await offersOf(this.#node, this.#agentOf(this.#conversation?.id, nodes));
    return menusOf(this.#node, nodes, this.#offers, this.#chosen);
  }

  async choose(option: string, value: string): Promise<Menus> {
    const key = checkChoice(await this.menus(), option, value);
    if (key !== 'target') this.#chosen[key] = value;
    else if (value !== this.#chosen.target) {
      if (this.#conversation) this.editor.notice('info', 'The next prompt starts a new conversation.');
      this.#chosen = { target: value };
      this.#conversation = undefined;
    }
    return this.menus();
  }

  async prompt(blocks: ContentBlock[], context: Context): Promise<PromptResponse> {
    const cancels = this.#cancels;
    const cancelled = () => this.#cancels !== cancels;
    this.#prompting += 1;
    try {
      let { id, ending, synced } = await this.#send(blocks, true, context);
      if (synced && ending.error?.code === 'conflict' && !cancelled()) {
        this.editor.notice('warning', `${ending.error.message} The agent goes on with its own files.`);
        ({ id, ending } = await this.#send(blocks, false, context));
      }
      await this.#refreshMenus();
      if (ending.changes?.files && cancelled())
        this.editor.notice('info', `The changes so far are kept: see "acpmesh diff ${shortId(id)}".`);
      else if (ending.changes && !cancelled()) await this.#review(id);
      return responseFor(ending.changes?.files && cancelled() ? { state: 'cancelled' } : ending);
    } finally {
      this.#prompting -= 1;
    }
  }

  async cancel(): Promise<void> {
    this.#cancels += 1;
    this.#dropReviews();
    await this.#submitted;
    for (const view of this.#views) view.cancel();
  }

  async close(): Promise<void> {
    const { tasks } = this.#node;
    if (this.#prompting > 0) await this.cancel();
    for (const { id } of this.#views) if (tasks.journal.find(id)) tasks.release(id);
    this.detach();
  }

  /** Continues with the session's tasks. Changes that were made while no editor was there are offered. */
  async rejoin(replay: boolean): Promise<void> {
    const { journal } = this.#node.tasks;
    for (const id of [this.id, ...(journal.get(this.id).notes.sequels ?? [])]) {
      if (!journal.find(id)) continue;
      const view = this.#view(id);
      await view.rejoin(replay);
      const { kind, peer, agent, model } = journal.get(id).task;
      if (kind !== 'task') continue;
      this.#conversation = view;
      this.#chosen = { target: agent === undefined ? this.#opening : `${peer}/${agent}`, model };
    }
    const id = this.#views.at(-1)?.id ?? this.id;
    this.#reviews ??= new AbortController();
    const offer = () => setImmediate(() => this.#prompting === 0 && journal.find(id)?.task.changes && this.#review(id));
    until(journal, id, () => !isOpen(journal.get(id)), this.#reviews.signal).then(offer, ignore);
  }

  detach(): void {
    this.#cancels += 1;
    this.#dropReviews();
    for (const view of this.#views) view.detach();
  }

  /** Prompts are submitted in order, since only the first may start the task. */
  async #send(blocks: ContentBlock[], sync: boolean, context: Context) {
    const { journal, courier } = this.#node.tasks;
    const { group: command, prompt } = takeCommand(blocks);
    const { target, mode, model } = this.#chosen;
    const group = command ?? (isGroup(target) ? target : undefined);
    const { to, policy, pool, tags, agent, ...terms } = this.#defaults;
    const routing = target === this.#opening ? { to, policy, pool, tags, agent } : routingOf(target);
    const view = (group ? undefined : this.#conversation) ?? this.#view(this.#views.length === 0 ? this.id : newId());
    if (!group) this.#conversation = view;
    const { id } = view;
    const input = { ...terms, id, turn: newId(), prompt, cwd: this.#cwd, ask: true, mode, model };
    let synced = false;

    const submit = async () => {
      if (journal.find(id)) {
        synced = sync && courier.sourceOf(id) !== undefined;
        return followUp(id, { ...input, sync: synced }, context);
      }
      // Over HTTP, the editor may be on another machine.
      if (!existsSync(this.#cwd)) input.workspace = false;
      if (group) await invoke(group, { ...input, mode: undefined, model: undefined }, context);
      else await delegate({ ...input, ...routing }, context);
      const first = id === this.id ? undefined : journal.find(this.id);
      if (first) journal.note(this.id, { sequels: [...(first.notes.sequels ?? []), id] });
    };
    const submitted = this.#submitted.then(submit);
    this.#submitted = submitted.catch(() => !journal.find(id) && this.#forget(view));
    return { id, ending: await view.follow(input.turn, () => submitted), synced };
  }

  #view(id: string): TaskView {
    const view = new TaskView(id, this.#node.tasks, {
      editor: this.editor,
      rootOf: (task) => this.#rootOf(task),
      adapt: (update) => this.#adapt(id, update),
    });
    this.#views.push(view);
    return view;
  }

  /** For a task that could not start, unless another prompt is about to try again. */
  #forget(view: TaskView): void {
    if (this.#prompting > 1) return;
    view.detach();
    this.#views.splice(this.#views.indexOf(view), 1);
    if (this.#conversation === view) this.#conversation = undefined;
  }

  /** Undefined unless the task began in this editor's tree. The editor's path may run through a link. */
  #rootOf(id: string): string | undefined {
    const { courier, journal } = this.#node.tasks;
    const root = courier.sourceOf(id)?.root;
    if (root === undefined) return journal.get(id).notes.cwd === this.#cwd ? this.#cwd : undefined;
    const inner = pathInside(root, this.#cwd);
    if (inner === undefined) return undefined;
    const spelt = resolve(this.#cwd, inner.replace(/[^\\/]+/g, '..'));
    return pathInside(root, spelt) === '' ? spelt : root;
  }

  #review(id: string): Promise<unknown> {
    const root = this.#rootOf(id);
    this.#reviews ??= new AbortController();
    const { signal } = this.#reviews;
    if (root !== undefined)
      this.#reviewed = this.#reviewed.then(() => review(this.#node.tasks, id, root, this.editor, signal));
    return this.#reviewed;
  }

  #dropReviews(): void {
    this.#reviews?.abort();
    this.#reviews = undefined;
  }

  /** The agent that runs a task, or that is chosen if there is no such task yet. */
  #agentOf(id: string | undefined, nodes = this.#node.mesh.nodes()): Required<Target> | undefined {
    const task = id === undefined ? undefined : this.#node.tasks.journal.find(id)?.task;
    for (const node of nodes) {
      const agent = node.agents.find((agent) =>
        task ? node.id === task.peerId && agent.name === task.agent : targetOf({ node, agent }) === this.#chosen.target,
      );
      if (agent) return { node, agent };
    }
    return undefined;
  }

  async #refreshMenus(): Promise<void> {
    const offers = await offersOf(this.#node, this.#agentOf(this.#conversation?.id));
    if (offers.mode === this.#offers.mode && offers.model === this.#offers.model) return;
    this.editor.send({ sessionUpdate: 'config_option_update', configOptions: (await this.menus()).configOptions });
  }

  /** The agent's own menus would replace the mesh's, and would offer what its node does not allow. */
  #adapt(id: string, update: SessionUpdate): SessionUpdate | undefined {
    switch (update.sessionUpdate) {
      case 'config_option_update':
        return undefined;
      case 'current_mode_update':
        if (!this.#offers.mode?.choices.some(({ value }) => value === update.currentModeId)) return undefined;
        this.#chosen.mode = String(update.currentModeId);
        return update;
      case 'available_commands_update': {
        const { permissions } = this.#node.tasks.journal.get(id).task;
        const isPreset = this.#agentOf(id)?.agent.guarded === true;
        return commandsUpdate(update.availableCommands, isPreset && permissions !== 'approve-all');
      }
      default:
        return update;
    }
  }
}
