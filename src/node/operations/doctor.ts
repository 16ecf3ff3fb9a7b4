import * as z from 'zod';
import { Clock, Diagnosis, Findings } from '../doctor/check.ts';
import { operation } from '../operation.ts';
import { Nothing } from './node.ts';

const load = () => import('../doctor/doctor.ts');

export const doctorOperations = {
  doctor: operation({
    summary: 'Check this node, its peers and their agents. Sends no prompt',
    access: 'owner',
    input: z.object({ local: z.boolean().default(false).describe('Leave out the peers') }),
    output: Diagnosis,
    run: async ({ local }, { node, call }) => (await load()).diagnose(node, local, call.signal),
  }),
};

export const hostDoctorOperations = {
  'host/doctor': operation({
    summary: 'Check this node and its agents',
    access: 'member',
    input: Nothing,
    output: Findings,
    run: async (_, { node, call }) => ({ findings: await (await load()).checkNode(node, call.signal) }),
  }),

  'host/clock': operation({
    summary: "This machine's time",
    access: 'peer',
    input: Nothing,
    output: Clock,
    run: () => ({ now: Date.now() }),
  }),
};
