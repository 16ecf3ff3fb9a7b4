import * as z from 'zod';
import { Offers } from '../../agents/offers.ts';
import { MeshError } from '../../base/errors.ts';
import { findOwned } from '../../tasks/lookup.ts';
import { ownedRecord, serveCancel, serveForget, serveRead, serveSubmit } from '../../tasks/serving.ts';
import { Batch, Id } from '../../tasks/task.ts';
import { AnswerRequest, Cancel, Cancelled, Found, Read, Submit } from '../../tasks/wire.ts';
import { operation } from '../operation.ts';
import { Details, detailsOf } from '../shown-task.ts';
import { Nothing } from './node.ts';
import { TaskQuery } from './tasks.ts';

const Identified = z.object({ id: Id });

/** What nodes ask of one another. Each is safe to repeat. */
export const hostOperations = {
  'host/submit': operation({
    summary: 'Run a turn here, and return its first events',
    access: 'member',
    input: Submit,
    output: Batch.extend({ agent: z.string().optional() }),
    run: (input, { node, caller }) => serveSubmit(node.tasks, input, caller),
  }),

  'host/read': operation({
    summary: 'The events of a task that runs here',
    access: 'member',
    input: Read,
    output: Batch,
    run({ id, after, wait, attempt }, { node: { tasks }, call }) {
      if (attempt !== undefined && attempt !== (ownedRecord(tasks, id).notes.attempt ?? 0))
        throw new MeshError('not_found', `It has been started again. See: acpmesh show ${id}`);
      return serveRead(tasks, id, after, wait, call.signal);
    },
  }),

  'host/answer': operation({
    summary: 'Answer a permission request of a task that runs here',
    access: 'member',
    input: AnswerRequest,
    output: Nothing,
    async run({ id, ...answer }, { node: { tasks }, caller }) {
      ownedRecord(tasks, id);
      await tasks.answer(id, answer, caller.name);
      await tasks.journal.stored();
      return {};
    },
  }),

  'host/cancel': operation({
    summary: 'Cancel turns of a task that runs here',
    access: 'member',
    input: Cancel,
    output: Cancelled,
    run: ({ id, turns, keep }, { node }) => serveCancel(node.tasks, id, turns, keep),
  }),

  'host/release': operation({
    summary: 'Free what is kept for a follow-up',
    access: 'member',
    input: Identified,
    output: Nothing,
    run({ id }, { node: { tasks } }) {
      ownedRecord(tasks, id);
      tasks.release(id);
      return {};
    },
  }),

  'host/forget': operation({
    summary: 'Stop and delete an attempt that its caller has given up',
    access: 'member',
    input: Identified.extend({ attempt: z.int().min(0) }),
    output: Nothing,
    run: ({ id, attempt }, { node, caller }) => serveForget(node.tasks, id, attempt, caller).then(() => ({})),
  }),

  'host/reserve': operation({
    summary: "Wait in line for an agent's next free slot, which is then held for the caller for a moment",
    access: 'member',
    input: z.object({ agent: z.string() }),
    output: Nothing,
    run: ({ agent }, { node, caller, call }) =>
      node.agents
        .get(agent)
        .reservations.reserve(caller.id, call.signal)
        .then(() => ({})),
  }),

  'host/decline': operation({
    summary: 'Hand back a slot that is being held',
    access: 'member',
    input: z.object({ agent: z.string() }),
    output: Nothing,
    run({ agent }, { node, caller }) {
      node.agents.get(agent).reservations.decline(caller.id);
      return {};
    },
  }),

  'host/offers': operation({
    summary: 'The modes and models that a caller may choose for an agent',
    access: 'member',
    input: z.object({ agent: z.string() }),
    output: Offers,
    run: ({ agent }, { node }) => node.agents.get(agent).offers ?? {},
  }),

  'host/details': operation({
    summary: 'What the children of a task that runs here add to it',
    access: 'member',
    input: Identified.extend({ text: z.boolean() }),
    output: Details,
    run({ id, text }, { node: { tasks } }) {
      ownedRecord(tasks, id);
      return detailsOf(tasks, id, text);
    },
  }),

  'host/find': operation({
    summary: 'Search the tasks that run here',
    access: 'member',
    input: z.union([z.object({ prefix: z.string().min(1).max(64) }), z.object({ started: Id }), TaskQuery]),
    output: Found,
    run: (query, { node }) => findOwned(node.tasks, query),
  }),

  'host/changed': operation({
    summary: 'Tell the caller that another member has continued its task',
    access: 'peer',
    input: Identified,
    output: Nothing,
    async run({ id }, { node: { tasks }, caller }) {
      if (tasks.journal.find(id)?.task.peerId === caller.id) await tasks.refresh(id);
      return {};
    },
  }),
};
