import { methodNotFound } from '../acp/wire-errors.ts';
import { MeshError } from '../base/errors.ts';
import { refuseUnknown } from '../base/suggest.ts';
import { validate } from '../base/validate.ts';
import { Started } from './delegation.ts';
import type { Access, Context, Operation } from './operation.ts';
import { debateOperations } from './operations/debate.ts';
import { deployOperations } from './operations/deploy.ts';
import { doctorOperations, hostDoctorOperations } from './operations/doctor.ts';
import { hostOperations } from './operations/host.ts';
import { meshOperations } from './operations/mesh.ts';
import { nodeOperations } from './operations/node.ts';
import { poolOperations } from './operations/pool.ts';
import { hostReportOperations, reportOperations } from './operations/reports.ts';
import { resultOperations } from './operations/results.ts';
import { scopeOperations } from './operations/scope.ts';
import { taskOperations } from './operations/tasks.ts';
import { webOperations } from './operations/web.ts';

export const EXTENSION = '_acpmesh/';

/** What this machine's user can ask of the node, through any interface. */
export const userOperations = {
  ...nodeOperations,
  ...meshOperations,
  ...taskOperations,
  ...poolOperations,
  ...resultOperations,
  ...debateOperations,
  ...scopeOperations,
  ...doctorOperations,
  ...reportOperations,
  ...deployOperations,
  ...webOperations,
};
export type UserOperations = typeof userOperations;

export const operations = new Map<string, Operation>(
  Object.entries({ ...userOperations, ...hostOperations, ...hostDoctorOperations, ...hostReportOperations }),
);

const STARTERS = ['delegate', 'send', 'fanout', 'debate'] as const;
/** One set of options may be spread into any of them, and so may what one returned. */
const WORK_KEYS = [Started, ...STARTERS.map((name) => userOperations[name].input)]
  .flatMap(({ shape }) => Object.keys(shape))
  .concat('_meta');

const TRUST: Access[] = ['peer', 'member', 'owner'];

export function invoke(name: string, params: unknown, context: Context): unknown {
  const found = operations.get(name);
  if (!found) throw methodNotFound(EXTENSION + name);
  if (TRUST.indexOf(context.caller.access) < TRUST.indexOf(found.access)) {
    const who = found.access === 'owner' ? 'its own user' : 'members, not workers,';
    throw new MeshError('forbidden', `${context.node.config.name} lets only ${who} call ${name}.`);
  }
  if (STARTERS.some((starter) => starter === name) && typeof params === 'object')
    refuseUnknown(Object.keys(params ?? {}), WORK_KEYS, `input to ${name}`);
  return found.run(validate(found.input, params ?? {}, `input to ${name}`), context);
}
