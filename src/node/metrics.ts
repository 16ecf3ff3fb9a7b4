import type { TaskRecord } from '../tasks/record.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { TurnWatch } from '../tasks/turn-watch.ts';
import type { Instruments } from './metrics-instruments.ts';
import type { Services } from './services.ts';

/** A node that nobody scrapes loads the library only once this many samples would otherwise pile up. */
const BACKLOG = 3000;

type Sample = (instruments: Instruments) => void;

/** Counts from the node's start, without loading the Prometheus client until it is needed. */
export class Metrics {
  readonly #backlog: Sample[] = [];
  #instruments?: Instruments;
  #loading?: Promise<Instruments>;

  constructor({ mesh }: Tasks, turns: TurnWatch) {
    const agentHere = ({ task }: TaskRecord) => (mesh.isSelf(task.peerId) ? task.agent : undefined);
    turns.on('began', (record, { sentAt, beganAt = 0 }) => {
      const { task, notes } = record;
      const agent = agentHere(record);
      if (agent && sentAt) this.#add(({ queueWait }) => queueWait.observe({ agent }, (beganAt - sentAt) / 1000));
      if (!notes.routed || !mesh.isSelf(task.callerId) || task.turns !== 1) return;
      // By this node's clock alone, since the running node's may differ.
      const seconds = (Date.now() - task.createdAt) / 1000;
      this.#add(({ poolWait }) => poolWait.observe(seconds));
    });
    turns.on('spoke', (record, { beganAt = 0 }) => {
      const [agent, seconds] = [agentHere(record), (Date.now() - beganAt) / 1000];
      if (agent) this.#add(({ firstText }) => firstText.observe({ agent }, seconds));
    });
    turns.on('ended', (record, _, { state, usage }) => {
      const agent = agentHere(record);
      if (agent) this.#add(({ ended }) => ended(agent, state, usage));
    });
  }

  async scrape(node: Services): Promise<{ type: string; text: string }> {
    return (await this.#load()).scrape(node);
  }

  #add(sample: Sample): void {
    if (this.#instruments) sample(this.#instruments);
    else if (this.#backlog.push(sample) === BACKLOG) void this.#load();
  }

  #load(): Promise<Instruments> {
    this.#loading ??= import('./metrics-instruments.ts').then(({ createInstruments }) => {
      const instruments = createInstruments();
      for (const sample of this.#backlog.splice(0)) sample(instruments);
      this.#instruments = instruments;
      return instruments;
    });
    return this.#loading;
  }
}
