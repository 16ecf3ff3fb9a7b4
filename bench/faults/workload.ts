import { setTimeout as sleep } from 'node:timers/promises';
import { chunkText } from '../../src/acp/updates.ts';
import { ignore } from '../../src/base/async.ts';
import { codeOf } from '../../src/base/errors.ts';
import { POLICY_NAMES } from '../../src/pool/route.ts';
import { type Cluster, type Machine, MEMBERS, NAMES } from './cluster.ts';
import type { Dice } from './dice.ts';
import type { Order, Request, Watch } from './evidence.ts';

/** Out of 100 jobs. */
const MIX = {
  pinned: 25,
  routed: 33,
  retried: 10,
  continued: 7,
  approved: 6,
  cancelled: 6,
  'own process': 3,
  workspace: 2,
  fanout: 5,
  debate: 3,
};
type Sort = keyof typeof MIX;
const SORTS = Object.entries(MIX).flatMap(([sort, share]) => Array<Sort>(share).fill(sort as Sort));
const ONLOOKERS = 0.2;
const PAUSE_MS = 400;
/** The member whose tasks carry the project. */
export const AUTHOR = 'n1';

/** The clients. They use the library as a script would, and keep what they asked for and what they saw. */
export class Workload {
  readonly requests: Request[] = [];
  readonly watches: Watch[] = [];
  readonly #cluster: Cluster;
  readonly #signal: AbortSignal;

  constructor(cluster: Cluster, signal: AbortSignal) {
    this.#cluster = cluster;
    this.#signal = signal;
  }

  /** Starts one job, and resolves once it has been seen to end. */
  async job(number: number, dice: Dice): Promise<void> {
    const sort = dice.pick(SORTS);
    const caller = this.#cluster.machine(sort === 'workspace' ? AUTHOR : dice.pick(MEMBERS));
    const kind = sort === 'fanout' || sort === 'debate' ? sort : 'task';
    const retries = sort === 'retried' ? 2 : 0;
    const shape = { chunks: dice.between(1, 20), pause: dice.pick([0, 10, 30, 100]) };
    const order = (token: string) =>
      JSON.stringify({ token, ...shape, ask: sort === 'approved', write: sort === 'workspace' } satisfies Order);
    const start = this.#starter(sort, caller, dice, order);
    const terms = { kind, caller: caller.name, retries } as const;

    let id = '';
    // A refused job is asked for again under a new id, so that the checker can see that the refused one never ran.
    for (let tries = 0, accepted = false; !accepted; tries++) {
      id = `${String(number).padStart(6, '0')}-${String(tries).padStart(3, '0')}`;
      accepted = await this.#ask({ ...terms, id, token: id }, start(id, retries));
    }
    const token = `${id}-more`;
    if (sort === 'continued') await this.#ask({ ...terms, id, token }, caller.api.send({ id, prompt: order(token) }));
    const onlooker = this.#cluster.machine(dice.pick(MEMBERS.filter((name) => name !== caller.name)));
    const watching = this.#watch(caller, id);
    await Promise.all([
      watching,
      dice.random() < ONLOOKERS && this.#watch(onlooker, id, watching),
      sort === 'cancelled' && sleep(dice.between(0, 500)).then(() => this.#insist(() => caller.api.cancel({ id }))),
    ]);
  }

  #starter(sort: Sort, { api }: Machine, dice: Dice, order: (token: string) => string) {
    const agent = sort === 'own process' ? 'solo' : 'shared';
    const pinned = sort === 'pinned' || (sort !== 'routed' && dice.random() < 0.4);
    const where = pinned ? { to: `${dice.pick(NAMES)}/${agent}` } : { policy: dice.pick(POLICY_NAMES), agent };
    const [moderator, ...some] = dice.shuffled(NAMES).slice(0, dice.between(3, 5));
    const first = dice.pick([1, undefined]);
    const cwd = sort === 'workspace' ? this.#cluster.project : undefined;
    return (id: string, retries: number) => {
      if (sort === 'debate') return api.debate({ id, prompt: `Is ${id} right?`, with: some, moderator, rounds: 2 });
      if (sort === 'fanout') return api.fanout({ id, prompt: order(id), to: some, first });
      return api.delegate({ id, prompt: order(id), retries, cwd, ...where });
    };
  }

  async #ask(request: Omit<Request, 'accepted'>, call: Promise<unknown>): Promise<boolean> {
    const accepted = await call.then(Boolean, () => false);
    this.requests.push({ ...request, accepted });
    if (!accepted) await this.#pause();
    return accepted;
  }

  /** An onlooker cannot find a task while its node is away, and tries only until the `caller` has seen it end. */
  async #watch({ api, name }: Machine, id: string, caller?: Promise<void>): Promise<void> {
    const events: Watch['events'] = [];
    let late = false;
    caller?.then(() => (late = true), ignore);
    let failure: unknown;
    const follow = async () => {
      // The attempt that an onlooker watches may be given up and deleted.
      if (events.length === 0 ? late : caller && codeOf(failure) === 'not_found') return;
      for await (const event of api.watch({ id, after: events.at(-1)?.seq }, { signal: this.#signal })) {
        const { seq, type } = event;
        if (events.length === 0) this.watches.push({ id, node: name, events });
        if (type === 'end') events.push({ seq, type, turn: event.turn, state: event.state });
        else events.push({ seq, type, text: type === 'update' ? chunkText(event.update) : undefined });
        if (type !== 'request' || caller) continue;
        this.#insist(() => api.answer({ id, request: event.request.id, allow: true })).catch(ignore);
      }
    };
    await this.#insist(() =>
      follow().catch((error: unknown) => {
        failure = error;
        throw error;
      }),
    );
  }

  /** Calls until it works, or until there is nothing left for it to do. */
  async #insist(call: () => Promise<unknown>): Promise<void> {
    const failed = (error: unknown) => codeOf(error) !== 'conflict';
    while (await call().then(() => false, failed)) await this.#pause();
  }

  #pause(): Promise<void> {
    return sleep(PAUSE_MS, undefined, { signal: this.#signal });
  }
}
